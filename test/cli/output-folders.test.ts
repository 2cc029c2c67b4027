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
    for (const file of ['out/[debug]/CMakeFiles/log', 'venv/pyvenv.cfg', 'venv/bin/python'])
      world.write(file, '');
    const build = `cp out/*/CMakeCache.txt seen.txt; echo built | tee out/*/CMakeCache.txt out/*/CMakeFiles/log venv/bin/tool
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

  it('do not hide the sources that lie beside what was generated', async () => {
    const world = makeWorld();
    const generated = [
      ...['pyvenv.cfg', 'bin/python', 'lib/python3.11/site-packages/six.py'].map((it) => `app/${it}`),
      ...['CMakeCache.txt', 'CMakeFiles/log', 'util/CMakeFiles/log'].map((it) => `native/${it}`),
      'samples/CMakeCache.txt',
    ];
    const sources = [
      'app/lib/util.py',
      'app/main.py',
      'native/CMakeLists.txt',
      'native/util/a.c',
      'samples/read.py',
    ];
    for (const file of [...generated, ...sources]) world.write(file, 'mine\n');
    const added = ['app/new.py', 'native/new.c', 'samples/new.py'];
    await world.ready(
      'fix',
      `${SOLVE}; echo changed | tee ${[...generated, ...sources, ...added].join(' ')}`,
    );

    assert.deepEqual(
      (await world.ok('diff', 'fix')).files.map(({ path }) => path),
      ['answer.txt', ...sources, ...added].sort(),
    );
  });
});
