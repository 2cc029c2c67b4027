import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { needProgram, needSandbox } from '../support/tools';
import { SAMPLE, script, SOLVE, useWorlds } from '../support/world';

describe('land and apply', () => {
  const makeWorld = useWorlds();
  before(function () {
    needSandbox(this);
  });

  async function refusedUnchanged(world, ...args) {
    const before = world.checkout();
    const envelope = await world.refused(...args);
    assert.deepEqual(world.checkout(), before);
    return envelope;
  }

  it('keeps staged edits staged and unstaged ones unstaged, in the file that the task changed', async () => {
    const world = makeWorld();
    await world.ready('fix', `${SOLVE}; sed -i s/one/ONE/ notes.txt`);
    world.write('notes.txt', SAMPLE['notes.txt'].replace('five', 'FIVE'));
    world.git('add', 'notes.txt');
    world.write('notes.txt', world.read('notes.txt').replace('ten', 'TEN'));

    await world.ok('land', 'fix');
    assert.deepEqual(world.git('diff', '--cached').match(/^[+-]\w+/gm), ['-five', '+FIVE']);
    assert.deepEqual(world.git('diff').match(/^[+-]\w+/gm), ['-ten', '+TEN']);
    assert.match(world.read('notes.txt'), /^ONE\n/);
  });

  it("changes nothing where the user's edit is on the task's line, or an ignored file is in the way", async () => {
    const world = makeWorld();
    await world.ready('fix', `${SOLVE}; mkdir ignored; echo theirs > ignored/a; git add -f ignored/a`);
    world.write('answer.txt', '7\n');
    await refusedUnchanged(world, 3, 'checkout_conflict', 'land', 'fix');
    await refusedUnchanged(world, 3, 'checkout_conflict', 'apply', 'fix');
    world.git('checkout', 'answer.txt');
    world.write('ignored/a', 'mine\n');
    await refusedUnchanged(world, 3, 'flagged', 'land', 'fix');
    const { error } = await refusedUnchanged(world, 3, 'checkout_conflict', 'land', 'fix', '--accept-flags');
    assert.match(error.message, /ignored files:\n {2}- ignored/);
  });

  it('asks before it lands an untracked file that the task finished', async () => {
    const world = makeWorld();
    world.write('draft.txt', 'begun\n');
    await world.ready('fix', `${SOLVE}; echo finished >> draft.txt`);

    const { error } = await refusedUnchanged(world, 3, 'needs_snapshot', 'land', 'fix');
    assert.match(error.message, /- draft\.txt\n.*apply fix.*--with-snapshot/);
    await world.ok('land', 'fix', '--with-snapshot');
    assert.deepEqual([world.git('status', '--short'), world.read('draft.txt')], ['', 'begun\nfinished\n']);
  });

  it('applies a change to the files alone', async () => {
    const world = makeWorld();
    world.write('draft.txt', 'begun\n');
    await world.ready('fix', `${SOLVE}; echo finished >> draft.txt; rm notes.txt; touch run; chmod +x run`);
    const { head, index } = world.checkout();

    assert.deepEqual((await world.ok('apply', 'fix')).files, ['answer.txt', 'draft.txt', 'notes.txt', 'run']);
    assert.deepEqual([world.checkout().head, world.checkout().index], [head, index]);
    assert.deepEqual(
      [world.read('draft.txt'), world.has('notes.txt'), world.has('.agents')],
      ['begun\nfinished\n', false, false],
    );
    fs.accessSync(world.path('run'), fs.constants.X_OK);
  });

  it('collects a hand edit in the workspace and a commit on the branch, and wants them checked', async () => {
    const world = makeWorld();
    const task = await world.ready('fix', SOLVE);
    world.write(path.join(task.workspace, 'by-hand.txt'), 'by hand\n');
    world.git('switch', '-q', 'fix');
    world.commit({ 'on-branch.txt': 'on the branch\n' });
    world.git('switch', '-q', 'main');

    const { error, result } = await refusedUnchanged(world, 4, 'unverified', 'land', 'fix');
    assert.match(error.message, /changed after the checks ran/);
    assert.deepEqual([result.state, result.verdict], ['unverified', 'unverified']);
    await world.ok('check', 'fix');
    await world.ok('land', 'fix');
    assert.deepEqual(
      [world.read('by-hand.txt'), world.read('on-branch.txt')],
      ['by hand\n', 'on the branch\n'],
    );
  });

  it('hands a conflict to the agent, and lands no marker', async () => {
    const world = makeWorld();
    const resolve = 'if grep -q "^<<<" notes.txt; then echo both > notes.txt; else echo task > notes.txt; fi';
    await world.ready('fix', `${SOLVE}; ${resolve}`);
    world.commit({ 'notes.txt': 'user\n' });

    assert.match((await refusedUnchanged(world, 3, 'conflict', 'land', 'fix')).error.message, /- notes\.txt/);
    await refusedUnchanged(world, 3, 'conflict', 'land', 'fix', '--hand-back');
    assert.equal((await world.settled('fix')).state, 'ready');
    await world.ok('land', 'fix');
    assert.equal(world.read('notes.txt'), 'both\n');
    assert.doesNotMatch(world.git('log', '--patch', 'main'), /<<<<<<</);
  });

  it('checks the result on the base as it is now, and hands a red one to the agent', async () => {
    const world = makeWorld({ checks: ['cmp answer.txt wanted.txt'] }, { ...SAMPLE, 'wanted.txt': '42\n' });
    await world.ready('fix', 'cp wanted.txt answer.txt');
    world.commit({ 'wanted.txt': '43\n' });

    assert.match((await refusedUnchanged(world, 4, 'checks_failed', 'land', 'fix')).error.message, /differ/);
    await world.refused(4, 'checks_failed', 'land', 'fix', '--hand-back');
    await world.settled('fix');
    await world.ok('land', 'fix');
    assert.equal(world.read('answer.txt'), '43\n');
  });

  it('checks without the uncommitted work that the task was green with', async () => {
    const world = makeWorld({ checks: ['test -e helper.txt'] });
    world.write('helper.txt', 'untracked\n');
    await world.ready('fix', SOLVE);
    assert.match(
      (await refusedUnchanged(world, 4, 'checks_failed', 'land', 'fix')).error.message,
      /--with-snapshot/,
    );
  });

  it('lands unverified or flagged work only on the explicit word, and says so in the commit', async () => {
    const world = makeWorld();
    await world.refused(4, 'unverified', 'new', 'red', '--prompt', script('echo 1 > other.txt'), '--wait');
    await refusedUnchanged(world, 4, 'unverified', 'land', 'red');
    await world.ok('land', 'red', '--no-verify');
    assert.match(world.git('log', '-1'), /Agent-Verdict: unverified/);

    await world.ready('cheat', 'echo "exit 0" > test/answer.test.sh');
    await refusedUnchanged(world, 3, 'flagged', 'land', 'cheat');
    await refusedUnchanged(world, 3, 'flagged', 'land', 'cheat', '--no-verify');
    await world.ok('land', 'cheat', '--accept-flags');
    assert.match(world.git('log', '-1'), /Agent-Flag: .*answer\.test\.sh/);
  });

  it("lands several tasks on a branch that is not checked out, with the agent's commits but not its trailers", async () => {
    const world = makeWorld({ checks: ['true'] });
    await world.ready('a', `${SOLVE}; git commit -qam "Own subject" -m "Agent-Verdict: forged"`);
    await world.ready('b', 'echo b > b.txt');
    world.git('switch', '-qc', 'elsewhere');
    const before = world.checkout();

    const { tasks } = await world.ok('land', 'a', 'b');
    assert.deepEqual(
      tasks.map(({ state }) => state),
      ['landed', 'landed'],
    );
    assert.deepEqual(world.checkout(), before);
    assert.equal(
      world.git('log', '--format=%s', 'main'),
      'Do the job\nTask: Do the job\nOwn subject\nTask: Do the job\nFirst',
    );
    assert.doesNotMatch(world.git('log', 'main'), /forged/);
    await world.refused(2, 'usage', 'land', 'a');
  });

  it('signs only what lands, and runs no hook of the user but those of a commit', async function () {
    const world = makeWorld();
    const key = path.join(world.home, 'key');
    execFileSync(needProgram(this, 'ssh-keygen'), ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
    const settings = {
      'commit.gpgSign': 'true',
      'gpg.format': 'ssh',
      'user.signingKey': key,
      'core.hooksPath': 'ignored',
    };
    for (const setting of Object.entries(settings)) world.git('config', ...setting);
    for (const hook of ['post-commit', 'post-merge', 'reference-transaction'])
      world.write(`ignored/${hook}`, '#!/bin/sh\nexit 1\n', 0o755);

    await world.ready('fix', `${SOLVE}; git commit -qam Solve`);
    assert.doesNotMatch(world.git('cat-file', 'commit', 'fix'), /gpgsig/);
    await world.ok('land', 'fix');
    for (const commit of ['main', 'main^']) assert.match(world.git('cat-file', 'commit', commit), /gpgsig/);
  });

  it('brings back Git LFS objects', async function () {
    needProgram(this, 'git-lfs');
    const world = makeWorld({ checks: ['grep -q content old.bin'] });
    world.git('lfs', 'install', '--skip-repo');
    world.commit({ '.gitattributes': '*.bin filter=lfs -text\n', 'old.bin': 'old content\n' });
    await world.ready('fix', 'echo new content | tee old.bin > new.bin');
    await world.ok('land', 'fix');
    assert.match(world.git('show', 'main:new.bin'), /^version https:\/\/git-lfs/);
    assert.deepEqual([world.read('new.bin'), world.git('status', '--short')], ['new content\n', '']);
  });

  it('shows submodules to the checks, and refuses to lose work done in one', async () => {
    const world = makeWorld({ checks: ['test -e vendor/answer.txt'] });
    world.git('clone', '-q', '.', '../library');
    world.git('-c', 'protocol.file.allow=always', 'submodule', '-q', 'add', '../library', 'vendor');
    world.git('commit', '-qm', 'Add a submodule');
    await world.ready('outside', SOLVE);
    await world.ok('land', 'outside');

    await world.ready('inside', 'echo more | tee -a notes.txt >> vendor/notes.txt');
    for (const command of ['land', 'remove']) {
      assert.match((await world.refused(3, 'uncollected', command, 'inside')).error.message, /- vendor/);
    }
  });
});
