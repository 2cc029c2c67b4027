import assert from 'node:assert/strict';
import fs from 'node:fs';
import fc from 'fast-check';
import { sampleSpecFiles } from '../support/spec';
import { needSandbox } from '../support/tools';
import { CLI, script, SOLVE, useWorlds } from '../support/world';
import { PARSERS, PIECES, tryParser } from './parsers';

const MIB = 1024 * 1024;

describe('any text', () => {
  const piece = fc.constantFrom(...PIECES);
  const run = fc.tuple(piece, fc.constantFrom(2, 50, 5000)).map(([text, count]) => text.repeat(count));
  const soup = fc.array(fc.oneof({ arbitrary: piece, weight: 30 }, fc.string(), run), {
    maxLength: 60,
    size: 'max',
  });

  it('gives each parser a result, or a refusal with a message', () => {
    for (const [name, parse] of Object.entries(PARSERS)) {
      const holds = (pieces) => assert.doesNotThrow(() => tryParser(parse, pieces.join('')), name);
      fc.assert(fc.property(soup, holds), { seed: 11, numRuns: Number(process.env.FUZZ_RUNS ?? 60) });
    }
  });
});

describe('a stated limit, with 192 MB of heap and 20 s of processor for each process', () => {
  const makeWorld = useWorlds();

  function capped(config?, files?) {
    const world = makeWorld(config, files);
    world.cli = ['sh', '-c', 'ulimit -t 20; exec "$@"', 'sh', ...CLI];
    world.env.NODE_OPTIONS = '--max-old-space-size=192';
    return world;
  }
  const sparse = (world, file, size) => fs.truncateSync(world.write(file, ''), size);

  it('holds for a prompt, and for untracked files', async () => {
    const world = capped();
    const fromFile = (file) => ['new', '--prompt-file', file, '--no-run'];
    await world.ok(
      ...fromFile(world.write('../most', 'word https://example.com\n'.repeat(MIB).slice(0, 4 * MIB))),
    );
    await world.refused(1, 'input', ...fromFile(world.write('../over', 'x'.repeat(4 * MIB + 1))));
    await world.refused(1, 'input', ...fromFile('/dev/zero'));
    sparse(world, 'huge.bin', 1024 * MIB + 1);
    assert.match((await world.refused(1, 'input', 'new', '--prompt', 'Do it')).error.message, /huge\.bin/);
  });

  it('holds for a config, its instructions and a key', async () => {
    const world = capped();
    const create = ['new', '--prompt', 'Do it'];
    const refusal = async (config) => {
      world.write('.agents/taskyard.json', typeof config === 'string' ? config : JSON.stringify(config));
      return (await world.refused(2, 'config', ...create)).error.message;
    };
    assert.match(await refusal(' '.repeat(MIB + 1)), /over the limit/);
    assert.match(await refusal('['.repeat(MIB)), /nested too deeply/);
    assert.match(await refusal({ checks: Array(101).fill('true') }), /100/);
    sparse(world, '../long.md', 8192 * MIB);
    world.write(
      '.agents/taskyard.json',
      `{ "checks": ${JSON.stringify(Array(100).fill('true'))} }`.padEnd(MIB),
    );
    await world.ok(...create, '--no-run');
    world.configure({
      environments: { default: { instructions: { long: { file: world.path('../long.md') } } } },
    });
    assert.match((await world.refused(1, 'input', ...create)).error.message, /long\.md is over the limit/);
    assert.match(
      (await world.run(['login', 'jules', '--key'], { input: 'k'.repeat(17_000) })).stderr,
      /over the limit/,
    );
  });

  it('holds for the bus', async () => {
    const world = capped();
    await world.ok('bus', 'post', '--type', 'FACT', 'x'.repeat(65_536));
    await world.refused(1, 'input', 'bus', 'post', '--type', 'FACT', 'x'.repeat(65_537));
    const [repository] = fs.readdirSync(`${world.state}/repositories`);
    const bus = `${world.state}/repositories/${repository}/runs/MESSAGE-BUS.md`;
    fs.appendFileSync(bus, `${'FACT: a line\n'.repeat(200_000)}${'y'.repeat(40 * MIB)}\n`);
    assert.equal((await world.ok('bus', 'read')).has_more, true);
  });

  it('holds for a spec', async () => {
    const world = capped({}, sampleSpecFiles());
    for (const text of ['['.repeat(MIB), ' '.repeat(MIB + 1)]) {
      world.commit({ '.specs/01_greeting/tasks.json': text });
      const { exit_code: code, error } = await world.json('impl', '01');
      assert.deepEqual([code, error.category], [1, 'invalid_spec'], error.message);
    }
  });

  it("holds for an agent's line, its questions and its appends to the bus", async function () {
    needSandbox(this);
    const world = capped();
    const flood = [
      'for n in $(seq 30); do echo "QUESTION: Number $n $(head -c 5000 /dev/zero | tr \'\\0\' q)"; done >> "$MESSAGE_BUS"',
      'sleep 1; head -c 70000000 /dev/zero | tr "\\0" z >> "$MESSAGE_BUS"',
      'head -c 20000000 /dev/zero | tr "\\0" y',
    ];
    const asked = ['new', 'loud', '--prompt', script([...flood, SOLVE].join('\n')), '--wait'];
    const { result } = await world.refused(3, 'question', ...asked);
    assert.deepEqual([result.questions.length, result.questions[0].text.length], [20, 4000]);
    assert.equal(fs.statSync(`${result.runs[0].dir}/agent-stdout.txt`).size, 20_000_000);
    assert.ok(fs.statSync(`${result.runs[0].dir}/../MESSAGE-BUS.md`).size < 34 * MIB);
  });
});
