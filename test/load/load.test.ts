import assert from 'node:assert/strict';
import fs from 'node:fs';
import { startEditor } from '../editor/editor';
import { captureFailures } from '../editor/window';
import { IMAGE, useEngine } from '../support/engines';
import { needSandbox } from '../support/tools';
import { eventually, processesOf, script, SOLVE, World } from '../support/world';

const COUNT = 200;
const SLOTS = 16;

// In no tier, as it would starve the suites beside it.
describe('200 tasks through 16 slots', function () {
  this.timeout(1_800_000);
  const engine = useEngine('docker');
  let world, editor, windows;
  captureFailures(() => windows?.[0]);

  after(async () => {
    await editor?.close();
    await world?.dispose();
  });

  /** Of the extension hosts. */
  function descriptors() {
    const isHost = (pid) =>
      /extensionHost/.test(read(pid, 'cmdline')) && read(pid, 'environ').includes(world.dir);
    const read = (pid, name) =>
      fs.existsSync(`/proc/${pid}/${name}`) ? fs.readFileSync(`/proc/${pid}/${name}`, 'latin1') : '';
    const hosts = fs.readdirSync('/proc').filter((pid) => /^\d+$/.test(pid) && isHost(pid));
    return hosts.map((pid) => fs.readdirSync(`/proc/${pid}/fd`).length);
  }

  it('lose none, run none twice, and leak nothing, started from two windows and the CLI at once', async function () {
    needSandbox(this);
    world = new World();
    const [log, gate] = [world.write('../witness/log', ''), world.path('../witness/open')];
    world.configure({ paths: { write: [world.path('../witness')] }, proveTests: false });
    Object.assign(world.env, engine.env);
    world.commit({
      '.devcontainer/devcontainer.json': JSON.stringify({ image: IMAGE, userEnvProbe: 'none' }),
    });
    const names = Array.from({ length: COUNT }, (_, index) => `task${index}`);
    // No task ends before all are started, so each start of one that is started already must be refused.
    const work = (name) =>
      `echo "+ ${name}" >> ${log}; until [ -e ${gate} ]; do sleep 1; done; ${SOLVE}; echo "- ${name}" >> ${log}`;
    const sandbox = (name) => `--sandbox=${name.endsWith('0') ? 'devcontainer' : 'os'}`;
    const create = (name, ...flags) =>
      world.ok(
        'new',
        name,
        '--prompt',
        script(work(name), name),
        '--launcher=shell',
        sandbox(name),
        ...flags,
      );
    const inTwos = async (all, action) => {
      for (let index = 0; index < all.length; index += 2)
        await Promise.all(all.slice(index, index + 2).map(action));
    };
    const [shared, own] = [names.slice(0, 140), names.slice(140)];
    await inTwos(shared, (name) => create(name, '--no-run'));

    editor = await startEditor(this, world);
    windows = [
      await editor.open(world.repo),
      await editor.open(world.write('../other.code-workspace', '{ "folders": [{ "path": "project" }] }')),
    ];
    for (const window of windows) {
      await window.page.bringToFront();
      await window.showViews();
      const row = window.row('Tasks', /^task\d+, Not started/).first();
      await row.click();
      await row.focus();
      await window.page.keyboard.press('Control+A');
      await window.menu(row, 'Start');
    }
    const before = descriptors();
    await Promise.all([
      ...windows.map((window) => window.answer('Start 140 tasks?', 'Start')),
      inTwos(own, (name) => create(name)).then(() =>
        inTwos(shared.slice(-20), (name) => world.run(['start', name])),
      ),
    ]);
    for (const window of windows) await window.toast(/Started \d+/).waitFor({ timeout: 600_000 });
    const states = async () => [...new Set((await world.ok('list')).tasks.map(({ state }) => state))].sort();
    assert.deepEqual(await states(), ['queued', 'running']);
    world.write(gate, '');
    await eventually(() => assert.equal(world.read(log).match(/^-/gm)?.length, COUNT), 900_000);
    await eventually(async () => assert.deepEqual(await states(), ['ready']));

    const lines = world.read(log).trim().split('\n');
    assert.deepEqual(lines.flatMap((it) => (it[0] === '+' ? it.slice(2) : [])).sort(), names.toSorted());
    let running = 0;
    assert.equal(Math.max(...lines.map((it) => (running += it[0] === '+' ? 1 : -1))), SLOTS);
    const { tasks } = await world.ok('list');
    assert.deepEqual([...new Set(tasks.map(({ runs }) => runs.length))], [1]);
    const inContainers = tasks.filter((it) => it.sandbox === 'devcontainer');
    assert.equal(inContainers.length, COUNT / 10);
    await eventually(() =>
      assert.deepEqual(
        processesOf(world).filter((it) => /cli\.js|bwrap|^git |docker/.test(it)),
        [],
      ),
    );
    assert.deepEqual(fs.readdirSync(`${world.state}/queue`), []);
    assert.deepEqual(engine.containers(), []);
    for (const { name } of inContainers) await world.ok('remove', name);
    assert.deepEqual(engine.containers('--all'), []);
    assert.equal(before.length, 2);
    await eventually(() =>
      descriptors().forEach((count, index) =>
        assert.ok(count <= before[index] + 10, `${before} became ${count}`),
      ),
    );
  });
});
