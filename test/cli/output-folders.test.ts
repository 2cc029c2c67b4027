import assert from 'node:assert/strict';
import { needSandbox } from '../support/tools';
import { SAMPLE, SOLVE, useWorlds } from '../support/world';

describe('generated folders that no .gitignore lists', () => {
  const makeWorld = useWorlds();
  before(function () {
    needSandbox(this);
  });

  it('reach the workspace and are no part of the work, unlike folders with tracked files', async () => {
    const fixture = { 'fixture/pyvenv.cfg': '', 'samples/crate/Cargo.toml': '' };
    const world = makeWorld({}, { ...SAMPLE, ...fixture });
    world.write('out/[debug]/CMakeCache.txt', 'mine\n');
    world.write('venv/pyvenv.cfg', '');
    const build = `cp out/*/CMakeCache.txt seen.txt; echo built | tee out/*/CMakeCache.txt venv/tool
mkdir samples/crate/target; touch samples/crate/target/app fixture/new out/new`;
    await world.ready('fix', `${SOLVE}; ${build}`);

    await world.ok('land', 'fix');
    assert.deepEqual(world.git('show', '--format=', '--name-only').split('\n'), [
      'answer.txt',
      'fixture/new',
      'out/new',
      'seen.txt',
    ]);
    assert.deepEqual(
      ['seen.txt', 'out/[debug]/CMakeCache.txt'].map((it) => world.read(it)),
      ['mine\n', 'mine\n'],
    );
  });
});
