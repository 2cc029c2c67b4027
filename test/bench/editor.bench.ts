import assert from 'node:assert/strict';
import fs from 'node:fs';
import { cpus } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startEditor } from '../editor/editor';
import { makeProbe } from '../editor/probe';
import { eventually, SAMPLE, script, SOLVE, World } from '../support/world';
import { addLooseRuns, sampleTasks } from './history';

const ROUNDS = 3;
const RUNS = 10_000;
const AGENTS = 16;
const TYPED = 'The quick brown fox jumps over the lazy dog. '.repeat(5);

/** The git extension shares the host, and has work of its own with a thousand branches. */
const SETTINGS = { 'git.enabled': false };

/** Twenty lines and one message a second, until the test lets it go. */
const STREAM = `echo "PROGRESS: streaming" >> "$MESSAGE_BUS"
until [ -e ignored/go ]; do
  for burst in 1 2 3 4; do seq -f "line %g of what the agent has to say about its work" 5; sleep 0.25; done
  echo "FACT: still here" >> "$MESSAGE_BUS"
done
${SOLVE}`;

/** Activation, and the extension host's event-loop delay, in real VS Code. `ONLY=activation` or `streaming` picks one. */
export default async function editor() {
  const results = [];
  for (const measure of [activation, streaming].filter(({ name }) => name === (process.env.ONLY ?? name)))
    results.push(...(await withEditor(measure)));
  return results;
}

async function withEditor(measure) {
  const world = new World(SAMPLE, { maxAgents: AGENTS });
  let started;
  try {
    const probe = await makeProbe(world);
    const context = { skip: () => assert.fail('This benchmark needs code-server and Chromium.') };
    started = await startEditor(context, world, {
      standIns: [probe.vsix],
      settings: SETTINGS,
      allBuiltIns: true,
    });
    return await measure(world, started, probe);
  } finally {
    await started?.close();
    await world.dispose();
  }
}

/** A repository with one task that has not run, so that its Tasks view has a row to wait for. */
async function addRepository(world, name) {
  const folder = world.path(`../${name}`);
  world.git('clone', '-q', '.', folder);
  assert.equal((await world.run(['new', 'first', '--prompt', 'First', '--no-run'], { cwd: folder })).code, 0);
  return folder;
}

async function activation(world, { open }) {
  const [none, loose] = [await addRepository(world, 'none'), await addRepository(world, 'loose')];
  addLooseRuns(path.join(loose, 'runs'), RUNS);
  (await sampleTasks(world))(RUNS / 10, 10, ['landed']);
  const windows = [];
  for (const folder of [none, loose, world.repo]) {
    const window = await open(folder);
    await window.showViews();
    await window.page.addInitScript(NOTE_FILLING);
    windows.push({
      window,
      trees: folder === none ? ['Tasks'] : ['Tasks', 'Runs'],
      hasTasks: folder === world.repo,
      times: [],
    });
  }
  for (let round = 0; round < ROUNDS; round++)
    for (const it of windows) it.times.push(await timeActivation(world, it));
  const median = (times, key) => times.map((it) => it[key]).sort((a, b) => a - b)[ROUNDS >> 1];
  const [baseline, ofScript, ofTasks] = windows.map(({ times }) => median(times, 'first'));
  return [
    { name: 'activation, run-agent.sh', measured: ofScript, baseline, unit: 'ms', target: 2 },
    { name: 'activation, 1,000 tasks', measured: ofTasks, baseline, unit: 'ms', target: 2 },
    {
      name: '  until all are listed',
      measured: median(windows[2].times, 'all'),
      baseline,
      unit: 'ms',
      target: Infinity,
    },
  ];
}

/** Notes, in the page, when each tree first has a row. */
const NOTE_FILLING = `
globalThis.filled = {};
new MutationObserver(() => {
  for (const tree of ['Tasks', 'Runs'])
    if (document.querySelector('[role=tree][aria-label=' + tree + '] [role=treeitem]')) filled[tree] ??= Date.now();
  if (document.querySelector('[aria-label^="Done, 1000 tasks"]')) filled.all ??= Date.now();
}).observe(document, { childList: true, subtree: true });`;

/** From the line in which the editor logs that it will load the extension, until the last of `trees` has rows. */
async function timeActivation(world, { window, trees, hasTasks }) {
  await untilQuiet();
  await window.reload();
  for (const tree of trees) await window.row(tree, '').waitFor();
  if (hasTasks) await window.row('Tasks', 'Done, 1000 tasks').waitFor();
  const filled = await window.page.evaluate('filled');
  const logs = world.path('../editor/data/logs');
  const starts = fs
    .readdirSync(logs, { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('exthost.log'))
    .flatMap((file) => [...world.read(path.join(logs, file)).matchAll(ACTIVATING)])
    .map(([, time]) => Date.parse(time));
  const time = Math.max(...trees.map((tree) => filled[tree])) - Math.max(...starts);
  assert.ok(time > 0 && starts.length > 0, 'the activation was not seen');
  return { first: time, all: filled.all - Math.max(...starts) };
}

/** A window goes on indexing and watching its folder for seconds after it is drawn, which the next would pay for. */
function untilQuiet() {
  const idleMs = () => cpus().reduce((sum, { times }) => sum + times.idle, 0) / cpus().length;
  return eventually(async () => {
    const before = idleMs();
    await sleep(1000);
    assert.ok(idleMs() - before > 800, 'This benchmark needs a machine that is otherwise idle.');
  });
}

const ACTIVATING = /^(\S+ \S+) .*_doActivateExtension taskyard\.taskyard/gm;

/** The baseline is a window on another repository, which has the same busy machine and nothing to show. */
async function streaming(world, { open }, probe) {
  const [quiet, busy] = [await open(await addRepository(world, 'quiet')), await open(world.repo)];
  const names = Array.from({ length: AGENTS }, (_, number) => `agent-${number}`);
  for (const window of [quiet, busy]) {
    await window.showViews();
    await window.openFile('notes.txt');
  }
  await Promise.all(names.map((name) => world.ok('new', name, '--prompt', script(STREAM, name))));
  const tasks = await eventually(async () => {
    const listed = (await world.ok('list')).tasks;
    for (const task of listed) assert.match(world.runFile(task, 'agent-stdout.txt'), /line/);
    return listed;
  }, 300_000);
  await busy.row('Tasks', /^agent-\d+, Running/).click();
  await busy.shows(busy.panel.locator('body'), 'what the agent has to say');
  const readings = [];
  for (const window of [quiet, busy]) {
    await window.write('notes.txt', '\n');
    await probe.read(window);
    await window.page.keyboard.type(TYPED, { delay: 80 });
    readings.push(await probe.read(window));
  }

  for (const task of tasks) world.release(task);
  await busy.shows(busy.status, `${AGENTS} ready`);
  assert.equal(readings[1].spawned.length, 0, 'watching agents started a process');
  // The longest single delay is mostly the machine's, so it is reported and has no target.
  return Object.entries({ p50: 2, p99: 2, max: Infinity }).map(([figure, target]) => {
    const [baseline, measured] = readings.map(({ delay }) => delay[figure]);
    return { name: `16 agents, loop delay ${figure}`, measured, baseline, unit: 'µs', target };
  });
}
