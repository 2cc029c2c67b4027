import assert from 'node:assert/strict';
import { startForge } from './forge';
import { answer } from './team';
import { SOLVE, useWorlds } from './world';

export const DIAGNOSIS = {
  title: 'The answer is off by one',
  problem: 'It is 41.',
  reproduction: 'Run the test.',
  confidence: 'Confirmed',
  root_cause: 'The file holds the wrong number.',
  affected_files: [{ path: 'answer.txt', role: 'Holds it' }],
  suggested_fix: {
    approach: 'Write 42.',
    files: [{ path: 'answer.txt', role: 'Change it' }],
    risks: 'None.',
  },
  acceptance_criteria: ['The answer is 42'],
  severity: 'Low',
  severity_rationale: 'Nobody has asked the question.',
};
export const ANALYSIS = {
  classification: 'bug',
  title: 'Fix the wrong answer',
  summary: 'It is off by one.',
  root_cause: 'The file holds 41.',
  approach: 'Write 42.',
  files: ['answer.txt'],
};
export const IMPLEMENTATION = {
  summary: 'All tests pass.',
  commit_subject: 'make the answer 42',
  changes: [{ path: 'answer.txt', change: 'One more' }],
};

const PHASES = {
  'Diagnose the problem': answer(DIAGNOSIS),
  'Work out how to resolve': answer(ANALYSIS),
  'Resolve the report': `${SOLVE}; ${answer(IMPLEMENTATION)}`,
};

/** Runs the shell script of the first of `phases` whose key is in the prompt. A script has `told TEXT` for the same test. */
export function phaseLauncher(phases = {}) {
  const cases = [...Object.entries(phases), ...Object.entries(PHASES)].map(
    ([sign, script]) => `if told '${sign}'; then\n${script}\nexit; fi`,
  );
  const program = ['told() { grep -qF -e "$1" "$PROMPT"; }', ...cases, 'exit 9'].join('\n');
  return { agent: 'command', command: ['sh', '-c', program] };
}

/** Calls a tool as a script would, and gives its envelope. `run` is as for `World.run`. */
export async function callTool(world, args, run = {}) {
  const { code, stdout, stderr } = await world.run(args, run);
  const envelope = JSON.parse(stdout);
  assert.equal(stdout, `${JSON.stringify(envelope, null, 2)}\n`);
  assert.deepEqual([envelope.exit_code, envelope.ok, 'error' in envelope], [code, code === 0, code !== 0]);
  assert.doesNotMatch(stderr, /^\s+at /m);
  return Object.defineProperty(envelope, 'stderr', { value: stderr });
}

/** Gives a world a forge as its remote, `remote(...)` for git there, and `tool(...)` and `fails(...)` to call tools. */
export async function withTools(world, kind?: 'github' | 'gitlab', issues = {}) {
  const expect = async (code, category, args) => {
    const envelope = await callTool(world, args);
    assert.deepEqual(
      [envelope.exit_code, envelope.error?.category],
      [code, category],
      envelope.error?.message,
    );
    return envelope;
  };
  return Object.assign(world, {
    forge: kind && (await startForge(kind, issues)).host(world),
    remote: (...args) => world.git('-C', '../remote.git', ...args),
    tool: (...args) => expect(0, undefined, args),
    fails: (code, category, ...args) => expect(code, category, args),
  });
}

/** Gives a suite a function that makes such a world, whose default launcher plays `phases`. `play` replaces them. */
export function useToolWorlds() {
  const makeWorld = useWorlds();
  const forges = [];
  afterEach(() => forges.splice(0).forEach((forge) => forge?.close()));
  return async (phases = {}, { forge = undefined, issues = {}, files = undefined, ...config } = {}) => {
    const world = await withTools(makeWorld({}, files), forge, issues);
    forges.push(world.forge);
    const play = (now) => world.configure({ launchers: { shell: phaseLauncher(now) }, ...config });
    play(phases);
    return Object.assign(world, { play });
  };
}
