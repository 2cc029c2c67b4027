import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { effectsOf, fits } from '../../../src/core/sandbox/devcontainer/setup/effects';
import { readInputs } from '../../../src/core/sandbox/devcontainer/setup/inputs';
import {
  archiveOf,
  entriesFor,
  publish,
  setupCacheBytes,
} from '../../../src/core/sandbox/devcontainer/setup/store';
import { useStateHome, useWorlds } from '../../support/world';

const INPUTS = {
  tracked: new Set(['package.json', 'Makefile', 'src/main.c', '.agents/tasks/fix']),
  declared: new Set(['package.json']),
  treeKey: 'tree',
};
const OTHER_SOURCES = { ...INPUTS, treeKey: 'other' };

/** A listing with the tracked files, and `files` by their versions. */
function listing(files = {}, read = [], processes = []) {
  const made = {
    workspace: new Map(),
    outside: new Map([['/root', { isFolder: true }]]),
    gitConfig: '',
    processes,
  };
  const tracked = Object.fromEntries(
    [...INPUTS.tracked, '.git/config', '.git/refs/heads/fix'].map((it) => [it, 1]),
  );
  for (const [file, version] of Object.entries({ ...tracked, ...files })) {
    const item = { size: 1, look: version, stamp: version, isRead: read.includes(file) };
    (file.startsWith('/') ? made.outside : made.workspace).set(file, item);
  }
  return made;
}

function effects(before, after, read = [], processes = []) {
  return effectsOf(listing(before), listing(after, ['.git/config', ...read], processes), INPUTS, '/w');
}

describe('what a setup did', () => {
  const installed = { 'node_modules/a': 2 };

  it('replaces a dependency folder whole, and repeats changes outside the workspace', () => {
    const old = { 'node_modules/a': 1, 'node_modules/b': 1, '/root/old': 1, '/root/same': 1 };
    const now = { ...installed, 'node_modules/b': 1, '/root/new': 1, '/root/same': 1 };
    const { removed, written, conditions } = effects(old, now, ['package.json', 'node_modules/b']);
    assert.deepEqual(removed, ['/w/node_modules', '/root/old']);
    assert.deepEqual(written, ['/w/node_modules/a', '/w/node_modules/b', '/root/new']);
    assert.ok(fits(conditions, listing({ 'node_modules/planted': 1 }), OTHER_SOURCES));
    assert.ok(!fits(conditions, listing(), { ...INPUTS, tracked: new Set(['node_modules/a']) }));
  });

  for (const [what, after, read] of [
    ['read a source', {}, ['src/main.c']],
    ['changed a source', { 'src/main.c': 2 }, []],
    ['read a Makefile that had nothing to do', {}, ['Makefile']],
    ["read an earlier build's output", {}, ['out']],
  ]) {
    it(`serves only the same sources and output if it ${what}`, () => {
      const { conditions } = effects({ out: 1 }, { out: 1, ...installed, ...after }, read);
      assert.ok(fits(conditions, listing({ out: 1 }), INPUTS));
      assert.ok(!fits(conditions, listing({ out: 1 }), OTHER_SOURCES));
      assert.ok(!fits(conditions, listing({ out: 2 }), INPUTS));
    });
  }

  it('serves only the same sources where reads do not show', () => {
    const { conditions } = effectsOf(listing(), listing(installed), INPUTS, '/w');
    assert.ok(!fits(conditions, listing(), OTHER_SOURCES));
  });

  it('depends on ignored settings, on what it wrote over, and on what it found in place', () => {
    const old = { '.env': 1, data: 1, log: 1 };
    const { conditions } = effects(old, { ...old, data: 2, ...installed }, ['.env']);
    const serves = (files) => fits(conditions, listing(files), OTHER_SOURCES);
    assert.deepEqual([old, { ...old, log: 2 }, { ...old, data: 2 }].map(serves), [true, true, true]);
    for (const files of [
      { ...old, '.env': 2 },
      { ...old, '.npmrc': 1 },
      { ...old, data: 3 },
      { '.env': 1, data: 1 },
    ])
      assert.ok(!serves(files), JSON.stringify(files));
  });

  it('cannot be repeated if it is more than files, or belongs to one task', () => {
    assert.match(effects({}, installed, [], ['postgres']), /leaves a process running/);
    assert.match(effects({}, installed, ['.agents/tasks/fix']), /reads the task's file/);
    assert.match(effects({}, installed, ['.git/refs/heads/fix']), /reads git's history/);
    assert.match(effects({}, { '.git/modules/lib': 1 }), /changes \.git\/modules/);
  });
});

describe("the key of a setup's result", () => {
  const makeWorld = useWorlds();

  it('changes with a named script, or a lock file anywhere, and not with a source or a task', async () => {
    const world = makeWorld();
    const read = () =>
      readInputs({ root: world.repo }, 'HEAD', ['sh "./tools/install.sh"&&make -f Makefile']);
    let last = await read();
    for (const [file, changes] of Object.entries({
      'tools/install.sh': [true, true],
      'services/api/Cargo.lock': [true, true],
      'web/pnpm-lock.yaml': [true, true],
      'py/requirements-dev.txt': [true, true],
      Makefile: [false, true],
      '.agents/tasks/2026/fix': [false, false],
    })) {
      world.commit({ [file]: 'new\n' });
      const now = await read();
      assert.deepEqual([now.declaredKey !== last.declaredKey, now.treeKey !== last.treeKey], changes, file);
      last = now;
    }
    world.commit({ 'tools/install.sh': 'get-task > task.txt\n' });
    assert.equal(await read(), undefined);
  });
});

describe('the store of setups', () => {
  useStateHome();
  const add = (key, meanwhile = async () => {}) =>
    publish(key, async (folder) => {
      fs.writeFileSync(archiveOf(folder), Buffer.alloc(10_000));
      await meanwhile();
      return { conditions: { present: [], parts: [], replaced: [] }, removed: [], bytes: 10_000 };
    });

  it('shows an entry only when it is whole, and keeps nothing of one that failed', async () => {
    await add('a', async () => assert.deepEqual(await entriesFor(''), []));
    await assert.rejects(
      add('b', () => Promise.reject(new Error('Disk full'))),
      /Disk full/,
    );
    assert.equal(Math.floor((await setupCacheBytes()) / 10_000), 1);
  });

  it('keeps the newest eight, for a week', async () => {
    for (const key of 'abcdefghi') await add(key);
    const entries = await entriesFor('');
    assert.deepEqual([entries.length, await entriesFor('a')], [8, []]);
    const old = { ...entries[0], format: 1, madeAt: Date.now() - 8 * 24 * 3600 * 1000 };
    fs.writeFileSync(path.join(old.folder, 'entry.json'), JSON.stringify(old));
    assert.deepEqual([(await entriesFor('')).length, fs.existsSync(old.folder)], [7, false]);
  });
});
