import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { IMAGE, useEngine } from '../support/engines';
import { SAMPLE, script, SOLVE, useWorlds } from '../support/world';

/** Each run leaves a stamp of its own in a dependency folder, in the home folder, and in a hook. */
const INSTALL = `set -e
stamp=$(date +%s%N)
mkdir -p node_modules/dep ~/.tool .git/hooks
cp package-lock.json node_modules/dep/version
echo $stamp | tee node_modules/dep/stamp ~/.tool/stamp .git/hooks/stamp
`;
const STAMPS = 'cat node_modules/dep/stamp ~/.tool/stamp .git/hooks/stamp';
const FILES = {
  ...SAMPLE,
  '.gitignore': 'node_modules/\nignored/\n',
  'package-lock.json': '"one"\n',
  'scripts/install.sh': INSTALL,
};

function useCachingWorlds(name) {
  const engine = useEngine(name);
  const makeWorld = useWorlds();
  return (config, definition = {}, files = {}) => {
    const json = JSON.stringify({ image: IMAGE, userEnvProbe: 'none', ...definition });
    const world = makeWorld(
      { setup: 'sh scripts/install.sh', ...config },
      { ...FILES, '.devcontainer/devcontainer.json': json, ...files },
    );
    Object.assign(world.env, engine.env);
    return world;
  };
}

/** The lines that an agent prints with `commands`, in a task without checks. */
async function seen(world, name, commands = STAMPS) {
  const task = await world.ready(name, `${commands}; ${SOLVE}`, '--no-verify');
  return world.runFile(task, 'agent-stdout.txt').trim().split('\n');
}

function entries(world) {
  const folder = path.join(world.state, 'setups/entries');
  return fs.existsSync(folder) ? fs.readdirSync(folder).map((name) => path.join(folder, name)) : [];
}

async function busOf(world, name) {
  return world.bus(await world.ok('show', name));
}

describe('the cache of setup on Docker', function () {
  this.timeout(400_000);
  const makeWorld = useCachingWorlds('docker');

  it("warms the next task and its checks, without an agent's changes, until a lock file changes @extended", async () => {
    const world = makeWorld({ checks: [STAMPS] }, { remoteUser: 'dev' });
    const spoil = 'echo spoilt | tee node_modules/dep/stamp node_modules/planted ~/.tool/stamp > /dev/null';
    const first = await seen(world, 'first', `${STAMPS}; ${spoil}`);
    assert.match(first.join(), /^(\d+),\1,\1$/);

    world.commit({ 'notes.txt': 'A source has changed\n' });
    const second = await world.ready('second', `set -e; ${STAMPS}; ls node_modules; ${spoil}; ${SOLVE}`);
    assert.equal(world.runFile(second, 'agent-stdout.txt'), `${first.join('\n')}\ndep\n`);
    assert.equal(world.runFile(second, 'check-1.log'), `${first.join('\n')}\n`);
    assert.match(world.bus(second), /cached for tasks with these lock files.*restored from the cache/s);
    assert.ok((await world.ok('warm')).disk.setups > 0);

    world.write('package-lock.json', '"two"\n');
    const [stamp, , , version] = await seen(world, 'third', `${STAMPS}; cat node_modules/dep/version`);
    assert.deepEqual([stamp === first[0], version], [false, '"two"']);
  });

  it('runs once for tasks that start together, and again if its entry is damaged @extended', async () => {
    const world = makeWorld({});
    const stamps = await Promise.all(['a', 'b', 'c', 'd'].map((name) => seen(world, name)));
    assert.deepEqual([new Set(stamps.flat()).size, entries(world).length], [1, 1]);

    fs.truncateSync(path.join(entries(world)[0], 'files.tar'), 1024);
    const [stamp] = await seen(world, 'e');
    assert.notEqual(stamp, stamps[0][0]);
    assert.deepEqual([(await seen(world, 'f'))[0], entries(world).length], [stamp, 1]);
  });

  it('never serves what was built from other sources @extended', async () => {
    const world = makeWorld({ setup: 'mkdir -p ignored; { date +%s%N; cat answer.*; } > ignored/built' });
    const first = await seen(world, 'first', 'cat ignored/built');
    assert.deepEqual(await seen(world, 'second', 'cat ignored/built'), first);
    world.write('answer.txt', '40\n');
    assert.equal((await seen(world, 'third', 'cat ignored/built'))[1], '40');
  });

  it("keeps nothing of a failed setup, of its retry, or of one that ran on an agent's files @extended", async () => {
    const setup = 'sh scripts/install.sh; [ -e /tmp/tried ] || { touch /tmp/tried; false; }';
    const world = makeWorld({ setup });
    await world.refused(1, 'setup', 'new', 'fix', '--prompt', script(SOLVE), '--wait', '--no-verify');
    await world.ok('start', 'fix', '--wait');
    assert.deepEqual(entries(world), []);

    world.configure({ setup: 'sh scripts/install.sh', checks: ['cat node_modules/dep/version'] });
    const task = await world.ready('upgrade', `echo '"agent"' > package-lock.json`);
    assert.deepEqual([world.runFile(task, 'check-1.log'), entries(world).length], ['"agent"\n', 1]);
  });

  it('serves the real npm ci, into a volume, over the packages of the checkout @extended', async () => {
    const manifest = { name: 'project', dependencies: { dep: 'file:ignored/dep-1.0.0.tgz' } };
    const mounts = ['type=volume,source=modules,target=/workspaces/project/node_modules'];
    for (const definition of [{}, { mounts }]) {
      const world = makeWorld({ setup: 'npm ci --no-audit' }, definition, { 'README.md': 'Read me\n' });
      const install = { install: 'date +%s%N > stamp' };
      world.write('../dep/package.json', JSON.stringify({ name: 'dep', version: '1.0.0', scripts: install }));
      const npm = (...args) =>
        execFileSync('npm', [...args, '--offline'], { cwd: world.repo, env: world.env, stdio: 'pipe' });
      fs.mkdirSync(world.path('.yarn/cache'), { recursive: true });
      npm('pack', '../dep', '--pack-destination', '.yarn/cache');
      world.write('package.json', JSON.stringify(manifest).replace('ignored', '.yarn/cache'));
      fs.rmSync(world.path('package-lock.json'));
      npm('install', '--no-audit');

      const look = 'cat node_modules/dep/stamp; ls ~/.npm';
      const first = await seen(world, 'first', look);
      assert.notEqual(`${first[0]}\n`, world.read('node_modules/dep/stamp'));
      world.commit({ 'notes.txt': 'A source has changed\n' });
      assert.deepEqual(await seen(world, 'second', look), first, await busOf(world, 'first'));
    }
  });

  it('says why it keeps nothing, and can be turned off @extended', async () => {
    for (const [config, said] of [
      [{ setup: 'git rev-parse HEAD > /tmp/version' }, /not cached: it reads git's history/],
      [{ setup: 'get-task > /tmp/task' }, /not cached: it asks for the task's text/],
      [{ paths: { read: ['/usr/share/doc'] } }, /not cached: the container has other services, or folders/],
      [{ devcontainer: { cacheSetup: false } }, /^(?!.*cached)/s],
    ]) {
      const world = makeWorld(config);
      await seen(world, 'fix', ':');
      assert.match(await busOf(world, 'fix'), said);
      assert.ok(!entries(world).some((entry) => fs.existsSync(path.join(entry, 'files.tar'))));
    }
  });
});

describe('the cache of setup on Podman @extended', function () {
  this.timeout(400_000);
  const makeWorld = useCachingWorlds('podman');

  it('warms the next task', async () => {
    const world = makeWorld({ devcontainer: { engine: 'podman' } });
    assert.deepEqual(await seen(world, 'first'), await seen(world, 'second'), await busOf(world, 'first'));
  });
});
