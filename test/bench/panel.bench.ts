import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatEntry, stampPost } from '../../src/core/bus/entry';
import { startEditor } from '../editor/editor';
import { processesWith, SAMPLE, script, World } from '../support/world';

const MB = 1e6;
const ROUNDS = 3;
const AGENTS = 16;
const SAMPLE_MS = 10_000;
const END = 'the-very-end';
const LINE = 'Compiling \u001b[32mok\u001b[0m src/module.ts, which has nothing new to say about itself\n';
const BUS = 'runs/MESSAGE-BUS.md';

/** The run panel in real VS Code: how long it takes to open, and what it costs the extension host. Linux only. */
export default async function panel() {
  const world = new World({ ...SAMPLE, '.gitignore': 'runs/\nignored/\n' });
  let editor;
  try {
    writeRuns(world);
    writeBuses(world);
    editor = await startEditor(undefined, world, {
      allBuiltIns: true,
      settings: { 'files.watcherExclude': { '**/runs/**': true } },
    });
    const window = await editor.open(world.repo);
    await window.showViews();
    return [...(await opening(world, window)), await streaming(world, window)];
  } finally {
    await editor?.close();
    await world.dispose();
  }
}

async function opening(world, window) {
  const log = (title) => () => timeToOpen(window, 'Runs', title, END);
  const bus = (name) => () => {
    fs.rmSync(world.path(BUS));
    fs.linkSync(world.path(`../${name}.md`), world.path(BUS));
    return timeToOpen(window, 'Runs', 'Message bus', END);
  };
  const cases = [log('Tiny log'), log('Huge events'), log('Huge output'), bus('tiny'), bus('huge')];
  for (const open of [cases[0], cases[3]]) await open();
  const host = extensionHost(world);
  const before = host.memory();
  let peak = before;
  const sampler = setInterval(() => (peak = Math.max(peak, host.memory())), 20);
  const times = cases.map(() => []);
  try {
    for (let round = 0; round < ROUNDS; round++)
      for (const [index, open] of cases.entries()) times[index].push(await open());
    const opened = peak - before;
    for (const [open, whole, outcome] of [
      [cases[1], 'log', '1 place in the whole log'],
      [cases[4], 'bus', '1 message fits'],
    ] as const) {
      await open();
      await window.panel.getByRole('searchbox').fill(END);
      await window.panel.getByRole('button', { name: `Search the whole ${whole}` }).click();
      await window.panel.getByText(outcome).waitFor();
    }
    const [tiny, events, output, tinyBus, hugeBus] = times.map(
      (list) => list.sort((a, b) => a - b)[ROUNDS >> 1],
    );
    const time = { unit: 'ms', target: 2 };
    const memory = { baseline: 100, unit: 'MB', target: 1 };
    return [
      { name: 'panel, 200 MB of events', measured: events, baseline: tiny, ...time },
      { name: 'panel, 200 MB of output', measured: output, baseline: tiny, ...time },
      { name: 'panel, 100,000 messages', measured: hugeBus, baseline: tinyBus, ...time },
      { name: 'memory added by opening', measured: opened / MB, ...memory },
      { name: 'and by searching them whole', measured: (peak - before) / MB, ...memory },
    ];
  } finally {
    clearInterval(sampler);
  }
}

/** From a click on the row, with no panel open, to the frame after the one that draws the text. */
async function timeToOpen(window, tree, title, text) {
  await window.command('View: Close All Editors');
  await window.page.locator('iframe.webview').waitFor({ state: 'detached' });
  const row = window.row(tree, title);
  await row.waitFor();
  const started = performance.now();
  await row.click();
  // Playwright's own waiting looks ever more rarely, which would round the time up.
  const isDrawn = `document.querySelector('[role=log]')?.textContent.includes('${text}') &&
    new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, 0, true)))`;
  while (performance.now() - started < 60_000) {
    for (const frame of window.page.frames().slice(1))
      if (await frame.evaluate(isDrawn).catch(() => false)) return performance.now() - started;
    await sleep(20);
  }
  throw new Error(`The panel never showed ${title}.`);
}

/** The extension host's processor time with the panel on one of the agents, as a share of the time that passes. */
async function streaming(world, window) {
  const prompt = (index) =>
    script('while :; do seq -f "streamed line %g" 10; sleep 0.1; done', `Stream ${index}`);
  const names = Array.from({ length: AGENTS }, (_, index) => `stream-${index}`);
  for (const [index, name] of names.entries())
    await world.ok('new', name, '--prompt', prompt(index), '--no-verify');
  await timeToOpen(window, 'Tasks', `Stream ${AGENTS - 1}`, 'streamed line');
  const host = extensionHost(world);
  const sample = async () => {
    const before = host.processorMs();
    await sleep(SAMPLE_MS);
    return host.processorMs() - before;
  };
  const measured = await sample();
  await window.command('View: Close All Editors');
  return {
    name: `panel, ${AGENTS} agents streaming`,
    measured,
    baseline: await sample(),
    unit: 'ms',
    target: 2,
  };
}

function extensionHost(world) {
  const read = (pid, file) =>
    fs.existsSync(`/proc/${pid}`) ? fs.readFileSync(`/proc/${pid}/${file}`, 'utf8') : '';
  // Its server was started with the world's folders as arguments.
  const parentOf = (pid) => Number(/PPid:\s*(\d+)/.exec(read(pid, 'status'))?.[1]);
  const servers = processesWith(world.dir);
  const pid = processesWith('--type=extensionHost').find((it) => servers.includes(parentOf(parentOf(it))));
  return {
    memory: () => Number(/VmRSS:\s*(\d+)/.exec(read(pid, 'status'))[1]) * 1024,
    // User and system time, in ticks of 10 ms.
    processorMs: () =>
      read(pid, 'stat')
        .split(') ')[1]
        .split(' ')
        .slice(11, 13)
        .reduce((sum, it) => sum + it * 10, 0),
  };
}

function writeRuns(world) {
  const event = (text) => `${JSON.stringify({ type: 'output', stream: 'stdout', text })}\n`;
  const runs = [
    ['Tiny log', 'events.jsonl', event, 0],
    ['Huge events', 'events.jsonl', event, 190 * MB],
    ['Huge output', 'agent-stdout.txt', (text) => text, 190 * MB],
  ] as const;
  for (const [index, [title, name, encode, size]] of runs.entries()) {
    const folder = `runs/run_20260301-09000${index}-1`;
    world.write(`${folder}/prompt.md`, title);
    world.write(`${folder}/cwd.txt`, 'AGENT=codex\nEXIT_CODE=0\n');
    const file = world.write(`${folder}/${name}`, encode(size ? `${'x'.repeat(10 * MB)}\n` : LINE));
    const piece = encode(LINE.repeat(500));
    for (let written = 0; written < size; written += piece.length) fs.appendFileSync(file, piece);
    fs.appendFileSync(file, encode(`${END}\n`));
  }
}

function writeBuses(world) {
  const entry = (body, index = 0) =>
    formatEntry(
      stampPost(
        { type: 'PROGRESS', body },
        { agent: 'codex-1', runId: `run_${index % 16}`, taskId: `TASK-${index % 16}` },
      ),
    );
  const steps = Array.from({ length: 99_999 }, (_, index) =>
    entry(`Step ${index} of src/module.ts is done`, index),
  );
  world.write('../huge.md', steps.join('') + entry(END));
  world.write('../tiny.md', entry(END));
  world.write(BUS, '');
}
