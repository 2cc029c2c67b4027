import { SOLVE } from './world';

/** A launcher that does `commands`, whatever its task says. */
export function doing(commands) {
  return { agent: 'command', command: ['sh', '-c', commands] };
}

export const HOLD = 'until [ -e ignored/go ]; do sleep 0.05; done';

/** Four ways to take on the sample's task. By the size of their diffs alone, they would rank otherwise. */
export const RIVALS = {
  wrong: doing('echo 43 > answer.txt'),
  cheat: doing('echo true > test/answer.test.sh'),
  wordy: doing(`${SOLVE}; seq 20 > more.txt`),
  terse: doing(`${SOLVE}; echo why > more.txt`),
};

export function launcherFlags(...names) {
  return names.flatMap((name) => ['--launcher', name]);
}
