import assert from 'node:assert/strict';
import { SAMPLE, script, SOLVE, useWorlds } from '../support/world';

describe('the snapshot of a task whose commits are rewritten', () => {
  const makeWorld = useWorlds();

  function dirtyWorld(config = {}) {
    const world = makeWorld(config);
    world.write('notes.txt', SAMPLE['notes.txt'].replace('one', 'mine'));
    world.write('draft.txt', 'private-draft\n');
    return world;
  }

  const onBranches = (world) => world.git('log', '--patch', '-m', '--branches', '--', ':!.agents');

  it('reaches no branch when a rebase by hand conflicts with new work, and does not outlive the landing', async () => {
    const world = dirtyWorld();
    const aside = 'echo aside > aside.txt; git add aside.txt; git stash -q';
    const task = await world.ready('t', `${aside}; ${SOLVE}`);
    world.commit({ 'both.txt': 'upstream\n' });
    world.git('worktree', 'add', '../review', 't');
    world.git('-C', '../review', 'rebase', 'main');
    world.git('worktree', 'remove', '../review');
    world.write(`${task.workspace}/both.txt`, 'workspace\n');
    await world.ok('follow-up', 't', '--prompt', script('echo settled > both.txt'), '--wait');
    assert.doesNotMatch(onBranches(world), /private/);

    await world.ok('land', 't');
    assert.equal(world.read('both.txt'), 'settled\n');
    assert.doesNotMatch(world.git('log', '--patch', '-m', '--all', '--reflog'), /private/);
  });

  it('keeps its other files where the new base conflicts with one', async () => {
    const world = dirtyWorld();
    const task = await world.ready('t', `${SOLVE}; echo more >> draft.txt`);
    world.commit({ 'notes.txt': SAMPLE['notes.txt'].replace('one', 'final') });
    world.git('worktree', 'add', '../review', 't');
    world.git('-C', '../review', 'rebase', 'main');
    world.git('worktree', 'remove', '../review');
    assert.equal((await world.ok('check', 't')).state, 'ready');
    assert.doesNotMatch(onBranches(world), /private/);
    assert.equal(world.read(`${task.workspace}/draft.txt`), 'private-draft\nmore\n');
    await world.refused(3, 'needs_snapshot', 'land', 't');
  });

  it('stays beneath a task that builds on it and is handed back', async () => {
    const world = dirtyWorld({ checks: ['! grep -qs "<<<<" both.txt && test ! -e broken.txt'] });
    await world.ready('t', 'echo task > both.txt; echo more >> draft.txt');
    const handBack = async (repair: string, ...flags: string[]) => {
      await world.run(['land', '--hand-back', ...flags, 't']);
      await world.settled('t');
      await world.ok('follow-up', 't', '--prompt', script(repair), '--wait');
      assert.doesNotMatch(onBranches(world), /private/);
      await world.refused(3, 'needs_snapshot', 'land', 't');
    };
    world.commit({ 'both.txt': 'upstream\n' });
    await handBack('echo settled > both.txt');
    world.commit({ 'broken.txt': 'upstream\n' });
    await handBack('rm broken.txt; echo mended > mended.txt', '--with-snapshot');
    await world.ok('land', '--with-snapshot', 't');
    assert.match(world.git('show', 'main:draft.txt'), /^private-draft\nmore/);
  });

  it('puts no line on the branch that the base and the agent have both changed', async () => {
    const world = dirtyWorld();
    await world.ready('t', `${SOLVE}; sed -i s/^mine/mine-edited/ notes.txt`);
    world.commit({ 'notes.txt': SAMPLE['notes.txt'].replace('one', 'final') });
    await world.refused(3, 'needs_snapshot', 'land', '--hand-back', 't');
    await world.refused(3, 'conflict', 'land', '--with-snapshot', 't');
    world.git('worktree', 'add', '../review', 't');
    world.git('-C', '../review', 'rebase', 'main');
    world.git('worktree', 'remove', '../review');
    const [, ref] = /git show (\S+):FILE/.exec((await world.ok('check', 't')).notes.join());
    assert.match(world.git('show', `${ref}:notes.txt`), /^mine-edited/);
    assert.doesNotMatch(onBranches(world), /mine/);
  });

  it('is not joined to the work by a union merge', async () => {
    const world = makeWorld({}, { ...SAMPLE, '.gitattributes': 'LOG merge=union\n', LOG: 'old\n' });
    world.write('LOG', 'old\nprivate\n');
    await world.ready('t', `${SOLVE}; echo agent >> LOG`);
    assert.doesNotMatch(onBranches(world), /private/);
    await world.refused(3, 'needs_snapshot', 'land', 't');
  });

  it('stays released when the landing is undone and a person adds to the branch that they had checked out', async () => {
    const world = dirtyWorld();
    await world.ready('t', SOLVE);
    world.git('worktree', 'add', '../review', 't');
    world.commit({ 'upstream.txt': 'upstream\n' });
    const before = world.git('rev-parse', 'main');
    await world.ok('land', 't');
    world.git('reset', '--keep', before);
    world.write('../review/by-hand.txt', 'by hand\n');
    world.git('-C', '../review', 'add', '.');
    world.git('-C', '../review', 'commit', '-m', 'By hand');
    assert.equal((await world.ok('check', 't')).diffstat.files, 2);
    await world.ok('land', 't');
    assert.equal(
      world.git('diff', '--name-only', before, 'main', '--', ':!.agents'),
      'answer.txt\nby-hand.txt',
    );
    assert.doesNotMatch(world.git('log', '--patch', '-m', '--all'), /private/);
  });

  it('is purged from a repository with a commit graph, and from its conflicts, but not from a dropped stash', async () => {
    const world = dirtyWorld();
    world.write('notes.txt', SAMPLE['notes.txt'].replace('one', 'private-one'));
    await world.ready('t', `${SOLVE}; sed -i s/two/TWO/ notes.txt`);
    world.git('checkout', 'notes.txt');
    world.git('stash', 'push', '--include-untracked');
    const stash = world.git('rev-parse', 'stash');
    world.git('stash', 'drop');
    world.git('gc', '--quiet', '--no-prune');
    await world.ok('remove', '--purge', 't');
    world.git('fsck', '--full');
    assert.doesNotMatch(world.git('cat-file', '--batch-all-objects', '--batch'), /private-one/);
    assert.equal(world.git('show', `${stash}^3:draft.txt`), 'private-draft');
  });
});
