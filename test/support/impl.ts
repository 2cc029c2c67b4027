import { sampleSpecFiles } from './spec';
import { answer } from './team';

export const DIR = '.specs/01_greeting';
export const BRANCH = 'impl/01-greeting';
export const [SURVEYING, REPAIRING] = ['Survey the code', 'Repair the checks'];
export const SURVEY = { summary: 'There is no greeter yet.', conventions: ['Plain text'] };

/** The spec's `all_tests`. It fails while a file `broken` exists. */
export const PROJECT_FILES = {
  'test.sh': '[ ! -e broken ] || { echo "broken by $(cat broken)"; exit 1; }\n',
  '.gitignore': 'ignored/\n',
};

/** The sample package. `edit` may change its tasks.json. */
export function packageFiles(edit = (plan) => plan, options = {}) {
  return sampleSpecFiles({ ...options, change: ({ tasks }) => edit(tasks) });
}

/** An edit that gives the second task's work to the first. The integration task keeps its id, 3. */
export function twoTasks(plan) {
  plan.tasks[0].tests.push('TS-01-3');
  plan.tasks[0].criteria.push('01-REQ-2');
  plan.tasks.splice(1, 1);
}

/** What an agent says of the sample's task `id`, when all is well. */
export function submission(id, more = {}) {
  const pass = (each) => ({ id: each, verdict: 'pass', evidence: 'It ran' });
  return {
    ...{ summary: 'All tests pass.', commit_subject: `do part ${id}`, changes: [], cause: 'A stray file.' },
    test_verdicts: [1, 2, 3, 4].map((number) => pass(`TS-01-${number}`)),
    done_when_verdicts: [pass('DW-1')],
    ...more,
  };
}

/** The phase in which task `id` writes part<id>.txt, then runs `commands`. */
export function doing(id, commands = ':', said = {}) {
  return {
    [`Implement task ${id} `]: `echo ${id} > part${id}.txt\n${commands}\n${answer(submission(id, said))}`,
  };
}

/** Agents that do each task well, but for those in `others`. */
export function phasesWith(...others) {
  return Object.assign({ [SURVEYING]: answer(SURVEY) }, doing(1), doing(2), doing(3), ...others);
}

export const LOCAL = ['impl', '01', '--land', 'none', '--no-survey'];
export const statesIn = (text) => JSON.parse(text).tasks.map(({ state }) => state);
export const statesAt = (world, commit) => statesIn(world.git('show', `${commit}:${DIR}/tasks.json`));
export const subjects = (world, branch = BRANCH) =>
  world.git('log', '--reverse', '--format=%s', `main..${branch}`).split('\n').slice(1);
export const outcomes = ({ result }) => result.tasks.map(({ outcome }) => outcome);
export const phases = ({ usage }) => usage?.phases.map(({ name }) => name) ?? [];
export const writeAll = (world, files) =>
  Object.entries(files).forEach(([file, text]) => world.write(file, text));
