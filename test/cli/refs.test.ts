import assert from 'node:assert/strict';
import { needSandbox } from '../support/tools';
import { CHECK, SOLVE, useWorlds } from '../support/world';

describe("A workspace's refs", () => {
  const makeWorld = useWorlds();
  before(function () {
    needSandbox(this);
  });

  it("are the checkout's, without other tasks, also for Land after the user has switched branch", async () => {
    const named = 'git rev-parse origin/HEAD origin/develop upstream/stable release v1';
    const world = makeWorld({ checks: [`${named} && ${CHECK}`] });
    world.git('branch', '-m', 'develop');
    for (const ref of ['remotes/origin/develop', 'remotes/upstream/stable', 'heads/release', 'tags/v1'])
      world.git('update-ref', `refs/${ref}`, 'HEAD');
    world.git('symbolic-ref', 'refs/remotes/origin/HEAD', 'refs/remotes/origin/develop');
    await world.ready('other', SOLVE, '--no-verify');

    const look = 'git symbolic-ref refs/remotes/origin/HEAD; git branch --format="%(refname:short)"';
    const task = await world.ready('fix', `${look}; ${SOLVE}`);
    assert.equal(
      world.runFile(task, 'agent-stdout.txt'),
      'refs/remotes/origin/develop\ndevelop\nfix\nrelease\n',
    );
    world.git('switch', '-qc', 'feature');
    await world.ok('land', 'fix');
    assert.equal(world.git('show', 'develop:answer.txt'), '42');
  });
});
