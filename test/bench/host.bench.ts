import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { needSshd, SshMachine } from '../support/ssh';
import { ROOT, SAMPLE, script, SOLVE, World } from '../support/world';
import type { Benchmark } from './bench';

const ROUNDS = 3;
const TSC = path.join(ROOT, 'node_modules/typescript/lib/tsc.js');
/** A real build that does only what is left to do. */
const BUILD = `node ${TSC} -b app`;
const PROJECT = {
  compilerOptions: { outDir: '../ignored/out', noCheck: true, incremental: true, types: [] },
  include: ['.'],
};

/** From the command until the agent's first word is on this machine's bus. */
async function startTime(world, name) {
  const started = performance.now();
  const prompt = script(`echo "FACT: ${name} has begun" >> "$MESSAGE_BUS"; ${SOLVE}`);
  await world.ok('new', name, '--prompt', prompt, '--host', 'box');
  const [repository] = fs.readdirSync(`${world.state}/repositories`);
  const bus = `${world.state}/repositories/${repository}/runs/MESSAGE-BUS.md`;
  while (!world.read(bus).includes(`${name} has begun`)) {
    if (world.read(bus).includes('type: ERROR')) throw new Error(world.read(bus));
    await sleep(10);
  }
  const time = performance.now() - started;
  const { state, problem } = await world.settled(name);
  if (state !== 'ready') throw new Error(`${name} is ${state}: ${problem?.message}`);
  return time;
}

async function coldAndWarm(setup) {
  const box = await new SshMachine({ paths: { read: [path.join(ROOT, 'node_modules')] } }).start();
  const world = new World(SAMPLE, { hosts: { box: box.entry() }, setup });
  try {
    for (const part of ['one', 'two', 'three'])
      fs.cpSync(path.join(ROOT, 'src'), world.path(`app/${part}`), { recursive: true });
    world.write('app/tsconfig.json', JSON.stringify({ ...PROJECT, exclude: ['**/*.tsx'] }));
    world.git('add', 'app');
    world.git('commit', '-qm', 'Add the sources');
    return [await startTime(world, 'first'), await startTime(world, 'second')];
  } finally {
    await world.dispose();
    await box.dispose();
  }
}

const benchmark: Benchmark = async () => {
  needSshd({ skip: () => process.exit(2) });
  const results = [];
  for (const [name, setup, target] of [
    ['warm host', BUILD, 1 / 3],
    ['warm host, nothing to build', undefined, 1],
  ]) {
    const rounds = [];
    for (let round = 0; round < ROUNDS; round++) rounds.push(await coldAndWarm(setup));
    const median = (index) => rounds.map((it) => it[index]).sort((a, b) => a - b)[ROUNDS >> 1];
    results.push({
      name,
      measured: median(1),
      baseline: median(0),
      unit: 'ms',
      target: Number(target.toFixed(2)),
    });
  }
  return results;
};
export default benchmark;
