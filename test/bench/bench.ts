import { spawnSync } from 'node:child_process';

/** Two figures from one run, in the same unit. It is met if `measured` is at most `target * baseline + allowance`. */
export interface Result {
  name: string;
  measured: number;
  baseline: number;
  unit: string;
  target: number;
  allowance?: number;
  /** Printed after the figures. */
  note?: string;
}

/** Each NAME.bench.ts exports one as its default. */
export type Benchmark = () => Result[] | Promise<Result[]>;

/** The median time of each action in ms. They take turns, so that a busy moment slows them all. */
export async function medianTimes(actions: ((round: number) => unknown)[], rounds = 21, warmUps = 2) {
  const times = actions.map((): number[] => []);
  for (let round = 0; round < warmUps + rounds; round++) {
    for (const [index, action] of actions.entries()) {
      const started = performance.now();
      await action(round);
      if (round >= warmUps) times[index].push(performance.now() - started);
    }
  }
  return times.map(median);
}

export function median(list: number[]) {
  return list.toSorted((a, b) => a - b)[list.length >> 1];
}

/** Runs Node in `world`, and gives its output. A failure must not pass for a quick run. */
export function runNode(world, args) {
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    cwd: world.repo,
    env: world.env,
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  });
  if (status !== 0) throw new Error(`node ${args.join(' ')} exited with ${status}:\n${stdout}${stderr}`);
  return stdout;
}
