import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { readOrder } from '../../src/core/host/order';
import { needSandbox } from '../support/tools';
import { ROOT, script, useWorlds } from '../support/world';

// Each sample is what one release stored and listed. It is never changed; a new release adds its own.
const SAMPLES = path.join(ROOT, 'test/fixtures/stored');

describe('what an earlier release stored', () => {
  const makeWorld = useWorlds();
  before(function () {
    needSandbox(this);
  });

  async function unpack(release) {
    const world = makeWorld({}, null);
    const sample = (file) => fs.readFileSync(path.join(SAMPLES, release, file), 'utf8');
    execFileSync('git', ['fast-import', '--quiet'], {
      cwd: world.repo,
      env: world.env,
      input: sample('repository.txt'),
    });
    world.git('reset', '-q', '--hard');
    world.write('../home/.config/taskyard/config.json', sample('config.json'));
    await world.ok('bus', 'post', '--type', 'FACT', 'This makes the folder.');
    const state = path.join(world.state, 'repositories', fs.readdirSync(`${world.state}/repositories`)[0]);
    const placed = (file) => sample(file).replaceAll('{STATE}', state).replaceAll('{ROOT}', world.dir);
    for (const file of fs.readdirSync(path.join(SAMPLES, release, 'state'), { recursive: true }))
      if (fs.statSync(path.join(SAMPLES, release, 'state', file)).isFile())
        world.write(path.join(state, file), placed(`state/${file}`));
    return { world, state, listed: JSON.parse(placed('list.json')) };
  }

  for (const release of fs.readdirSync(SAMPLES)) {
    it(`lists with every field that ${release} gave`, async () => {
      const { world, listed } = await unpack(release);
      const { tasks } = await world.ok('list', '--removed');
      const asThen = (now, then) =>
        now && then && typeof then === 'object' && !Array.isArray(then)
          ? Object.fromEntries(Object.keys(then).map((key) => [key, asThen(now[key], then[key])]))
          : Array.isArray(now)
            ? now.map((item, index) => asThen(item, then?.[index]))
            : now;
      assert.deepEqual(asThen(tasks, listed), listed);
    });
  }

  it('can be read, followed up, restored and landed', async () => {
    const { world } = await unpack('0.1.0');
    assert.match((await world.run(['logs', 'ready'])).stdout, /Done/);
    assert.match((await world.run(['bus', 'read'])).stdout, /It is written/);
    assert.deepEqual((await world.ok('approve')).approved, []);
    await world.ok('restore', 'removed');
    await world.ok('follow-up', 'ready', '--prompt', script('echo three >> new.txt'), '--wait');
    await world.ok('land', 'ready', 'removed');
    assert.deepEqual([world.read('new.txt'), world.read('gone.txt')], ['one\ntwo\nthree\n', 'gone\n']);
  });

  it('is refused, and left as it is, where its format is newer', async () => {
    const { world, state } = await unpack('0.1.0');
    const [task] = fs.readdirSync(`${state}/tasks`).filter((it) => it.startsWith('ready-'));
    const cases = [
      [`${state}/tasks/${task}/task.json`, 'start', 'ready'],
      [`${state}/approvals.json`, 'allow', 'example.net'],
      [`${world.state}/workspaces.json`, 'warm'],
    ];
    for (const [file, ...command] of cases) {
      const newer = '{ "format": 2, "more": true }';
      const own = world.has(file) ? world.read(file) : '';
      world.write(file, newer);
      assert.match(
        (await world.refused(1, 'state', ...command)).error.message,
        /written by a newer Taskyard/,
      );
      assert.equal(world.read(file), newer);
      world.write(file, own);
    }
  });

  it('can be an order, which a host of a later release reads', async () => {
    const { world } = await unpack('unreleased');
    const repository = { root: world.repo };
    const commit = world.git('for-each-ref', '--format=%(objectname)', 'refs/taskyard/orders');
    assert.equal((await readOrder(repository, commit)).task.name, 'hosted');
    const newer = world.git('commit-tree', '-m', '{ "format": 2 }', 'HEAD^{tree}');
    await assert.rejects(readOrder(repository, newer), /newer Taskyard/);
  });
});
