import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SOLVE, World } from '../support/world';

const BYTES = 1e9;
const LIMIT_MB = 100;

/** One turn of Claude Code's stream: it says something, calls a tool, and gets 2 KB back. */
const TURN = [
  { type: 'assistant', message: { content: [{ type: 'text', text: 'I will read the log’s end.' }] } },
  {
    type: 'assistant',
    message: { content: [{ type: 'tool_use', id: 'call', name: 'Bash', input: { command: 'tail log' } }] },
  },
  {
    type: 'user',
    message: {
      content: [{ type: 'tool_result', tool_use_id: 'call', content: 'a line of a log\n'.repeat(128) }],
    },
  },
];

/** The peak resident size of a supervisor whose agent writes 1 GB as fast as it can. */
export default async function supervisor() {
  const result = (name, measured) => ({ name, measured, baseline: LIMIT_MB, unit: 'MB', target: 1 });
  return [
    result('supervisor, 1 GB of output', await peakOf('command', 'compiled src/module.c in 0.2 s', 'output')),
    result(
      'supervisor, 1 GB of events',
      await peakOf('claude', TURN.map((event) => JSON.stringify(event)).join('\n'), 'tool_result'),
    ),
  ];
}

async function peakOf(agent, lines, eventType) {
  const count = Math.ceil(BYTES / (Buffer.byteLength(lines) + 1)) * lines.split('\n').length;
  const command = ['sh', '-c', `yes "$LINES_TO_WRITE" | head -n ${count}; ${SOLVE}`];
  // With a key, each byte is also searched for that.
  const env = { LINES_TO_WRITE: lines, ANTHROPIC_API_KEY: 'a-dummy-key-to-redact' };
  const world = new World(undefined, { launchers: { loud: { agent, command, env } } });
  try {
    const flags = ['--launcher', 'loud', '--sandbox', 'os', '--no-verify'];
    await world.ok('new', 'loud', '--prompt', 'Write a lot', ...flags);
    const [repository] = fs.readdirSync(path.join(world.state, 'repositories'));
    const tasks = path.join(world.state, 'repositories', repository, 'tasks');
    const record = world.read(path.join(tasks, fs.readdirSync(tasks)[0], 'task.json'));
    const peak = await peakUntilExit(JSON.parse(record).owner.pid);

    const { state, problem, runs } = await world.ok('show', 'loud');
    assert.equal(state, 'ready', problem?.message);
    assert.ok(fs.statSync(path.join(runs[0].dir, 'agent-stdout.txt')).size >= BYTES);
    const [start] = await fs
      .createReadStream(path.join(runs[0].dir, 'events.jsonl'), { end: 9999 })
      .toArray();
    assert.match(String(start), new RegExp(`"type":"${eventType}"`));
    return peak;
  } finally {
    await world.dispose();
  }
}

/** In MB. The kernel keeps the high-water mark, so no peak falls between two looks. */
async function peakUntilExit(pid) {
  for (let peak = NaN; ; await sleep(20)) {
    const status = await fs.promises.readFile(`/proc/${pid}/status`, 'utf8').catch(() => '');
    const kibibytes = /^VmHWM:\s*(\d+)/m.exec(status)?.[1];
    if (!kibibytes) return peak;
    peak = (Number(kibibytes) * 1024) / 1e6;
  }
}
