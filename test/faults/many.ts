// Runs the crash test for many seeds: npm run test:crash -- [COUNT [FIRST]]
import { availableParallelism } from 'node:os';
import { mountSmallDisk } from '../support/disks';
import { mochaHooks } from '../support/internet';
import { COMMANDS, Life } from './life';

async function main(count = 1000, first = 0) {
  await mochaHooks.beforeAll();
  // A killed process can leave a lock, and the wait for that to lapse takes no processor.
  const disks = Array.from({ length: availableParallelism() * 3 }, mountSmallDisk);
  const steps = await new Life(disks[0]).live(0);
  const tally = {};
  let [next, failures] = [first - (first % COMMANDS.length), 0];
  async function work(disk) {
    for (let seed = next; seed < first + count; seed = next) {
      next += COMMANDS.length;
      const life = new Life(disk, steps);
      await life.live(seed).catch((error) => console.error(`${++failures}) ${error.message}\n`));
      for (const { command, action, role } of life.struck) {
        const row = (tally[command] ??= {});
        row[`${action} ${role}`] = (row[`${action} ${role}`] ?? 0) + 1;
      }
      if (seed % 100 === 0) console.log(`Seed ${seed}`);
    }
  }
  await Promise.all(disks.map((disk) => work(disk).finally(disk.unmount)));
  console.table(tally);
  console.log(`${count} seeds, ${failures} failed.`);
  process.exitCode = failures > 0 ? 1 : 0;
}

void main(...process.argv.slice(2).map(Number));
