// Runs every NAME.bench.ts in this folder, or those whose names are given. Exits with 1 if a target is missed.
import { readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism, cpus, loadavg } from 'node:os';
import type { Benchmark } from './bench';

const SUFFIX = '.bench.ts';

async function main(wanted: string[]) {
  const known = readdirSync(__dirname).flatMap((file) =>
    file.endsWith(SUFFIX) ? file.slice(0, -SUFFIX.length) : [],
  );
  const unknown = wanted.find((name) => !known.includes(name));
  if (unknown) {
    console.error(`There is no benchmark "${unknown}". Choose from: ${known.join(', ')}`);
    process.exitCode = 2;
    return;
  }
  console.log(
    `Node ${process.version}, ${availableParallelism()} x ${cpus()[0]?.model}, load ${loadavg()[0].toFixed(1)}`,
  );
  for (const file of wanted.length > 0 ? wanted : known) {
    const benchmark: Benchmark = createRequire(__filename)(`./${file}${SUFFIX}`).default;
    for (const { name, measured, baseline, unit, target, allowance = 0, note } of await benchmark()) {
      const ratio = measured / baseline;
      const isMet = (measured - allowance) / baseline <= target;
      const limit = allowance ? `${target} + ${allowance} ${unit}` : target;
      const figures = `${measured.toFixed(0)} ${unit} against ${baseline.toFixed(0)} ${unit}`;
      console.log(
        `${name.padEnd(28)} ratio ${ratio.toFixed(2)}  target ${limit}  ${isMet ? 'met' : 'MISSED'}  (${figures}${note ? `; ${note}` : ''})`,
      );
      if (!isMet) process.exitCode = 1;
    }
  }
}

void main(process.argv.slice(2));
