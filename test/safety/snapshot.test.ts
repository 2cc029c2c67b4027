import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { SAMPLE, script, SOLVE, useWorlds } from '../support/world';

const MINE = SAMPLE['notes.txt'].replace('one', 'private-one');

describe('the snapshot of uncommitted work', () => {
  const makeWorld = useWorlds();

  function dirtyWorld() {
    const world = makeWorld();
    world.write('notes.txt', MINE);
    world.write('draft.txt', 'private-draft\n');
    return world;
  }

  /** All that `revisions` lead to: names, messages and content. */
  const reachable = (world, ...revisions) => world.git('log', '--patch', '-m', '--reflog', ...revisions);
  const onBranches = (world) => world.git('log', '--patch', '-m', '--branches', '--', ':!.agents');
  const stored = (world) => world.git('cat-file', '--batch-all-objects', '--batch');

  it('is named, and reaches the agent but no branch', async () => {
    const world = dirtyWorld();
    const job = `${SOLVE}; grep -q private-draft draft.txt && sed -i s/ten/TEN/ notes.txt`;
    const { stderr } = await world.run(['new', 't', '--prompt', script(job), '--wait']);
    assert.match(stderr, /starts from your uncommitted work in draft\.txt, notes\.txt\./);
    assert.equal(world.git('show', 't:notes.txt'), SAMPLE['notes.txt'].replace('ten', 'TEN').trim());
    assert.equal(world.git('show', 't:answer.txt'), '42');

    const first = world.git('rev-parse', 't');
    const followUp = script('sed -i s/-one/-1/ notes.txt; mv draft.txt final.txt; echo new > new.txt');
    const task = await world.ok('follow-up', 't', '--prompt', followUp, '--wait');
    assert.equal(world.git('merge-base', 't', first), first);
    assert.equal(world.git('show', 't:new.txt'), 'new');
    assert.match(task.notes.join(), /The branch t omits the changes that build on your uncommitted work/);
    assert.doesNotMatch(onBranches(world), /private|draft|final/);

    await world.ok('remove', 't');
    await world.ok('restore', 't');
    await world.ok('apply', 't');
    assert.deepEqual(
      [world.read('final.txt'), world.read('notes.txt').slice(0, 9)],
      ['private-draft\n', 'private-1'],
    );
  });

  it('stays beneath the task when a person commits to the branch, and rebases it', async () => {
    const world = dirtyWorld();
    const task = await world.ready('t', `${SOLVE}; echo more >> draft.txt`);
    const there = (...args) => world.git('-C', '../review', ...args);
    world.git('worktree', 'add', '../review', 't');
    world.write('../review/by-hand.txt', 'by hand\n');
    there('add', '.');
    there('commit', '-m', 'By hand');
    const byHand = there('rev-parse', 'HEAD');
    there('switch', '--detach');
    assert.equal((await world.ok('show', 't')).state, 'unverified');
    await world.ok('follow-up', 't', '--prompt', script('cp by-hand.txt seen.txt'), '--wait');
    assert.equal(world.git('merge-base', 't', byHand), byHand);

    world.commit({ 'upstream.txt': 'upstream\n' });
    there('switch', 't');
    there('rebase', 'main');
    assert.equal((await world.ok('check', 't')).state, 'ready');
    assert.deepEqual(
      ['draft.txt', 'notes.txt', 'seen.txt', 'upstream.txt'].map((file) =>
        world.read(`${task.workspace}/${file}`),
      ),
      ['private-draft\nmore\n', MINE, 'by hand\n', 'upstream\n'],
    );
    assert.doesNotMatch(onBranches(world), /private/);
    await world.refused(3, 'needs_snapshot', 'land', 't');
  });

  it('leaves the branch of a task whose record has it there', async () => {
    const world = dirtyWorld();
    const task = await world.ready('t', SOLVE);
    const record = JSON.parse(world.read(world.recordFile(task)));
    world.git('branch', '--force', 't', record.published);
    world.write(world.recordFile(task), JSON.stringify({ ...record, branchTip: undefined }));
    assert.equal((await world.ok('check', 't')).state, 'ready');
    assert.doesNotMatch(onBranches(world), /private/);
  });

  it('does not outlive the landing, and a purge deletes the rest', async () => {
    const world = dirtyWorld();
    world.write('mine.txt', 'dropped-stash\n');
    world.git('stash', 'push', '--include-untracked', 'mine.txt');
    const stash = world.git('rev-parse', 'stash');
    world.git('stash', 'drop');
    const aside = 'echo tried-aside > aside.txt; git add aside.txt; git stash -q';
    await world.ready('t', `${aside}; ${SOLVE}`);
    world.commit({ 'upstream.txt': 'upstream\n' });
    await world.ok('land', 't');
    assert.doesNotMatch(reachable(world, '--all'), /private/);
    const [kept] = world.git('for-each-ref', '--format=%(refname)', 'refs/taskyard/kept').split('\n');
    assert.equal(world.git('stash', 'show', '--name-only', kept), 'aside.txt');
    const landed = await world.ok('show', 't');
    assert.equal(landed.verdict, 'pass');
    assert.doesNotMatch(landed.notes.join(), /still in git/);

    const job = `echo "FACT: top-secret" >> "$MESSAGE_BUS"; echo top-secret | tee doomed.txt; git add .; git commit -m top-secret`;
    const doomed = await world.ok('new', 'doomed', '--prompt', script(job, 'Do top-secret things'), '--wait');
    await world.ok('bus', 'post', 'A later message');
    await world.ok('remove', 'doomed');
    world.git('gc', '--quiet', '--no-prune');
    assert.equal((await world.ok('remove', '--purge', 'doomed')).purged, true);
    assert.doesNotMatch(stored(world), /top-secret/);
    assert.deepEqual(spawnSync('grep', ['-rl', 'top-secret', world.state], { encoding: 'utf8' }).stdout, '');
    assert.equal(world.has(doomed.runs[0].dir), false);
    await world.refused(2, 'usage', 'restore', 'doomed');
    const { entries } = await world.ok('bus', 'read');
    assert.deepEqual(
      entries.slice(-1).map(({ body }) => body),
      ['A later message'],
    );
    assert.ok(entries.some(({ body }) => body.startsWith('Landed on main')));

    await world.ok('remove', '--purge', 't');
    assert.doesNotMatch(stored(world), /private-|\ntried-aside\n/);
    assert.equal(world.git('for-each-ref', 'refs/taskyard'), '');
    assert.equal(world.git('show', `${stash}^3:mine.txt`), 'dropped-stash');
    world.git('fsck', '--full');
    world.git('gc', '--quiet');
  });

  it('takes no credentials and no large file, also with --clean', async () => {
    const world = makeWorld({}, { ...SAMPLE, '.npmrc': 'fund=false\n' });
    world.write('credentials.json', '{"api_key": "first-Secret-0123456789"}\n');
    world.write('.npmrc', 'fund=false\n//registry.example/:_authToken=second-Secret-0123456789\n');
    world.write('staged/prod.env', 'API_TOKEN=third-Secret-0123456789\n');
    world.git('add', 'staged');
    fs.truncateSync(world.write('data/huge.bin', ''), 2e9);
    const before = world.git('status', '--short');
    const task = await world.ready('t', `${SOLVE}; cat .npmrc; ls credentials.json data/*`.concat('; :'));
    assert.match(task.notes.join('\n'), /credentials: \.npmrc, credentials\.json, staged\/prod\.env\./);
    assert.match(task.notes.join('\n'), /limited to 25 MB each, 1 GB in all: data\/huge\.bin\./);
    assert.equal(world.runFile(task, 'agent-stdout.txt'), 'fund=false\ncredentials.json\n');
    assert.equal(world.git('diff', '--name-only', 'main', 't', '--', ':!.agents'), 'answer.txt');

    world.write('draft.txt', 'private-draft\n');
    await world.ready('clean', `${SOLVE}; ! ls data/huge.bin draft.txt`, '--clean');
    fs.rmSync(world.path('draft.txt'));
    await world.ok('land', 't');
    assert.equal(world.git('status', '--short'), before);
    assert.doesNotMatch(reachable(world, '--all'), /Secret-0/);
    assert.doesNotMatch(stored(world), /(first|second)-Secret|private-draft/);
  });
});
