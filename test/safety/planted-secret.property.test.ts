import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { allObjects } from '../support/objects';
import { needSandbox } from '../support/tools';
import { script, useWorlds } from '../support/world';

const SECRET = 'q7Lm2Xv9Rt4Kp8Zw3Nc6';

/** Each is a shell command that plants `$S`, in a file that `$F` starts the name of. */
const PLANTS = {
  text: 'printf "one\\r\\nkey = %s\\r\\n" $S > $F.txt',
  binary: 'printf "\\000\\377%s\\000" $S > $F.bin',
  utf16: 'echo $S | iconv -t UTF-16 > $F.ps1',
  name: 'mkdir $F-$S; echo $F > $F-$S/file',
  link: 'ln -s $S $F',
  message: 'echo $F > $F; git add -A; git commit -qm "Use $S"',
  author: 'echo $F > $F; git add -A; git commit -qm Work --author="$S <a@example.com>"',
};
/** What a later commit does to those files. */
const FATES = {
  kept: ':',
  removed: 'rm -r $F*',
  renamed: 'mkdir moved-$F; mv $F* moved-$F',
  renamedAndRemoved: 'mkdir moved-$F; mv $F* moved-$F; git add -A; git commit -qm Move; rm -r moved-$F',
};
const COMMIT = 'git add -A; git commit -qm Work --allow-empty';

const keyOf = (table) => fc.constantFrom(...Object.keys(table));
const scenario = fc.record({
  plants: fc.array(fc.record({ plant: keyOf(PLANTS), fate: keyOf(FATES) }), { minLength: 1, maxLength: 3 }),
  byAgent: fc.boolean(),
  withMerge: fc.boolean(),
  squash: fc.boolean(),
});

describe('a planted secret', () => {
  const makeWorld = useWorlds();
  before(function () {
    needSandbox(this);
  });

  it('is in no object that is landed or pushed, and stops only work that still holds it', async function () {
    const numRuns = Number(process.env.FUZZ_RUNS ?? 8);
    this.timeout(numRuns * 60_000);
    const world = makeWorld({ checks: ['true'] });
    world.write('.env', `API_KEY=${SECRET}\n`);
    world.git('init', '-q', '--bare', '../remote.git');
    world.git('remote', 'add', 'origin', world.path('../remote.git'));
    world.git('push', '-q', 'origin', 'main');
    let count = 0;

    const property = fc.asyncProperty(scenario, async ({ plants, byAgent, withMerge, squash }) => {
      const name = `task${++count}`;
      const steps = (table, key) =>
        plants.map((it, index) => `F=${name}-${index}; ${table[it[key]]}; ${COMMIT}`);
      const commands = [
        `S=${SECRET}; echo done > ${name}.done`,
        ...steps(PLANTS, 'plant'),
        ...steps(FATES, 'fate'),
      ];
      if (byAgent) await world.ready(name, commands.join('\n'), '--no-verify');
      else {
        await world.ok('new', name, '--prompt', script(`echo ${SECRET}`), '--no-run');
        world.commit({ [`${name}.base`]: '' });
        const merge = withMerge ? 'git merge -q --no-edit main' : ':';
        const all = [`git switch -q ${name}`, merge, ...commands, 'git switch -q main'];
        execFileSync('sh', ['-ec', all.join('\n')], { cwd: world.repo, env: world.env });
      }

      const stays = plants.some(({ plant, fate }) => !/message|author/.test(plant) && !/removed/i.test(fate));
      for (const command of [['push'], squash ? ['land', '--squash'] : ['land']]) {
        const { error } = await world.json(...command, name, '--no-verify', '--accept-flags');
        assert.equal(error?.category, stays && !byAgent ? 'secret' : undefined, error?.message);
        assert.ok(!error?.message.includes(SECRET));
      }
      assert.equal(world.has(`${name}.done`), byAgent || !stays);
      const published = allObjects(world, 'main') + allObjects(world, '--all', '../remote.git');
      assert.ok(!published.replaceAll('\0', '').includes(SECRET));
    });
    await fc.assert(property, { seed: Number(process.env.FUZZ_SEED ?? 17), numRuns, endOnFailure: true });
  });
});
