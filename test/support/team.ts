import fs from 'node:fs';
import { eventually, SOLVE, useWorlds } from './world';

/** A shell command that prints `value` as an agent's answer. */
export function answer(value) {
  return `printf '%s\\n' '${JSON.stringify(value).replaceAll("'", `'\\''`)}'`;
}

export function planOf(...titles) {
  return { criteria: ['The answer is 42'], parts: titles.map((title) => ({ title, brief: `Do: ${title}` })) };
}

export const SURVEY = {
  conventions: ['Numbers are decimal'],
  questions: ['Where is it?', 'How is it tested?'],
};
export const FACTS = { facts: [{ fact: 'It is in one file', files: ['answer.txt'] }] };
export const APPROVAL = { summary: 'Sound.', findings: [] };
export const BLOCK = {
  summary: 'Unexplained.',
  findings: [{ severity: 'blocker', file: 'answer.txt', line: 1, text: 'Say why in why.txt' }],
};

const ROLES = {
  survey: answer(SURVEY),
  research: answer(FACTS),
  plan: answer(planOf('Set the answer')),
  implementation: SOLVE,
  test: answer({ gaps: [] }),
  debug: answer({ cause: 'It is off by one', files: ['answer.txt'], repair: 'Write 42' }),
  review: answer(APPROVAL),
  monitor: answer({ advice: 'Do not sleep' }),
  subjects: 'exit 1',
};

/**
 * A launcher that plays every role with a shell script. A script has `$seat`, `told TEXT` for what its prompt holds,
 * `mark NAME` and `marked NAME` for what outlasts a run, and `await NAME`.
 */
export function teamLauncher(roles = {}, marks = '/tmp') {
  const cases = Object.entries({ ...ROLES, ...roles }).map(([role, script]) => `${role})\n${script}\n;;`);
  const program = `
told() { grep -qF -e "$1" "$PROMPT"; }
mark() { touch "${marks}/$1"; }
marked() { [ -e "${marks}/$1" ]; }
await() { until marked "$1"; do sleep 0.05; done; }
seat=$(sed -n 's/^You are \\([a-z]*-[0-9]*\\)\\.$/\\1/p' "$PROMPT" | head -1)
role=\${seat%-*}
if [ "$role" = orchestrator ]; then
  if told 'Plan the work.'; then role=plan; elif told 'regular expression'; then role=subjects; else role=survey; fi
fi
case $role in
${cases.join('\n')}
esac`;
  return { agent: 'command', command: ['sh', '-c', program] };
}

/** Gives a suite a function that makes a world whose team is the launchers `one` and `two`, which play `roles`. */
export function useTeams() {
  const makeWorld = useWorlds();
  return (roles = {}, { team = {}, ...config } = {}, files?) => {
    const world = makeWorld({}, files);
    const marks = world.path('../marks');
    fs.mkdirSync(marks);
    const launchers = { one: teamLauncher(roles, marks), two: teamLauncher(roles, marks) };
    const configure = (more = {}) =>
      world.configure({
        ...{ sandbox: 'os', paths: { write: [marks] }, launchers, ...config },
        team: { launchers: ['one', 'two'], ...team, ...more },
      });
    configure();
    return Object.assign(world, {
      configureTeam: configure,
      mark: (name) => world.write(`${marks}/${name}`, ''),
      awaitMark: (name) => eventually(() => fs.statSync(`${marks}/${name}`), 120_000),
      /** Each of the task's runs: its record and its prompt. */
      runsOf: (task) => runsOf(world, task),
    });
  };
}

export function runsOf(world, { runs }) {
  return runs.map(({ id, dir }) => ({
    ...{ id, dir, ...JSON.parse(world.read(`${dir}/run.json`)) },
    prompt: world.read(`${dir}/prompt.md`),
  }));
}

export function stageOf({ team }, id) {
  return team.stages.find((stage) => stage.id === id);
}
