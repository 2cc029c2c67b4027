import assert from 'node:assert/strict';
import fs from 'node:fs';
import { CHECK, SOLVE, useWorlds } from '../support/world';

const makeWorld = useWorlds();

describe('git gc --prune=now', () => {
  it('takes nothing from a push or a landing while their hooks and checks run', async () => {
    const world = makeWorld({ sandbox: 'none' });
    const gc = `(unset GIT_INDEX_FILE; git -C ${world.repo} gc -q --prune=now) && echo >> ${world.dir}/runs`;
    world.configure({ sandbox: 'none', checks: [`${gc} && ${CHECK}`, CHECK] });
    world.git('init', '-q', '--bare', '../remote');
    world.git('remote', 'add', 'origin', `${world.dir}/remote`);
    world.write('draft.txt', 'begun\n');
    const commits = `${SOLVE}; git commit -qam Solve; echo done >> draft.txt; git commit -qam Finish`;
    await world.ready('fix', commits);
    world.commit({ 'other.txt': 'The base has moved.\n' });
    world.git('push', '-q', 'origin', 'main:review');
    world.write('.git/hooks/pre-commit', `#!/bin/sh\n${gc}\necho x >> stamp; git add stamp\n`, 0o755);
    fs.rmSync(`${world.dir}/runs`);

    await world.ok('push', 'fix', '--to', 'review', '--with-snapshot');
    assert.equal(world.git('-C', '../remote', 'show', 'review:draft.txt'), 'begun\ndone');
    await world.ok('land', 'fix', '--with-snapshot');
    assert.deepEqual([world.read('draft.txt'), world.git('status', '--short')], ['begun\ndone\n', '']);
    assert.ok(world.read('../runs').length >= 4, 'gc did not run');
    assert.equal(world.git('for-each-ref', 'refs/taskyard/publishing', 'refs/taskyard/collecting'), '');
    world.git('fsck', '--no-dangling');
  });
});
