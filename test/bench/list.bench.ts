import assert from 'node:assert/strict';
import { CLI, World } from '../support/world';
import { medianTimes, runNode } from './bench';
import { sampleTasks } from './history';

const [FEW, MANY] = [10, 1000];
const RUNS_EACH = 10;

/** `taskyard list` with many tasks against the same with few. */
export default async function list() {
  const worlds = new Map([MANY, FEW].map((count) => [count, new World()]));
  const run = (world, ...flags) => runNode(world, [CLI[1], 'list', ...flags]);
  try {
    for (const [count, world] of worlds) {
      (await sampleTasks(world))(count, RUNS_EACH);
      const { tasks } = JSON.parse(run(world, '--removed', '--json')).result;
      assert.equal(tasks.length, count);
      assert.ok(tasks.flatMap(({ runs }) => runs).length >= count * RUNS_EACH);
    }
    const results = [];
    for (const flags of [[], ['--json']]) {
      const [measured, baseline] = await medianTimes(
        [...worlds.values()].map((it) => () => run(it, ...flags)),
      );
      results.push({
        name: `${['list', ...flags].join(' ')}, 1,000 tasks`,
        measured,
        baseline,
        unit: 'ms',
        target: 3,
      });
    }
    return results;
  } finally {
    for (const world of worlds.values()) await world.dispose();
  }
}
