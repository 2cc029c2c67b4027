import assert from 'node:assert/strict';
import fs from 'node:fs';
import { cap, CAPS, endless, timed } from '../support/caps';
import { from, writePrompts } from '../support/delegation';
import { manyComments } from '../support/forge';
import { PROJECT } from '../support/forge-ci';
import { bundle, cloudMachine, commitTask } from '../support/machine';
import { useToolWorlds } from '../support/tool-world';
import { needSandbox } from '../support/tools';
import { startWeb } from '../support/web';
import { SOLVE, useWorlds } from '../support/world';

describe(`a stated limit on what a site, a forge or a child run sends, ${CAPS}`, () => {
  const makeWorld = useWorlds();
  const makeToolWorld = useToolWorlds();
  before(function () {
    needSandbox(this);
  });

  it('holds for a page without end, packed or not, and for a task full of links', async () => {
    const world = cap(makeWorld());
    const run = cloudMachine(world);
    await startWeb(world);
    const pages = Array.from({ length: 150_000 }, (_, n) => n);
    const links = ['endless', 'endless-packed', 'loop', ...pages].map((it) => `http://docs.test/${it}`);
    commitTask(world, links.join('\n'));
    const { code, stderr } = await run(timed(bundle('download-internet-resources')));
    assert.equal(code, 0, stderr);
    assert.match(
      stderr,
      /endless .*limit of 20 MiB.*\n.*endless-packed .*limit of 20 MiB.*\n.*loop .*redirect/,
    );
    assert.match(stderr, /149953 of 150003 URLs are over the limit of 50/);
    const saved = fs.readdirSync(world.path('../workspace/internet-resources'));
    assert.equal(saved.filter((name) => name.endsWith('.html')).length, 47);
  });

  for (const kind of ['github', 'gitlab']) {
    it(`holds for an answer without end, and for long lists: ${kind}`, async () => {
      const issues = {
        [`${PROJECT}#1`]: { answer: [200, {}, endless()] },
        [`${PROJECT}#2`]: {
          title: 'Long',
          author: 'user',
          body: 'x'.repeat(8_000_000),
          comments: manyComments(1000, 'y'.repeat(65_000)),
        },
      };
      const world = cap(await makeToolWorld({}, { forge: kind, issues }));
      const [first, second] = Object.keys(issues).map(world.forge.urlOf);
      assert.match((await world.json('issue', first, '--dry-run')).error.message, /limit of 8 MiB/);
      assert.equal((await world.tool('issue', second, '--dry-run')).input.truncated, true);

      world.configure({});
      await world.ready('fix', SOLVE);
      await world.ok('pr', 'fix');
      const [pull] = Object.values(world.forge.pulls);
      pull.comments = manyComments(1001, 'z'.repeat(65_000));
      assert.match((await world.json('ci', 'fix')).error.message, /over the limit of 1000/);
      pull.comments.pop();
      assert.match((await world.run(['ci', 'fix'])).stdout, /1000 new comments/);
    });
  }

  it('holds for children that nest without end, answer at length, or are waited for by many calls', async () => {
    const world = cap(makeWorld({ sandbox: 'os' }));
    writePrompts(world, {
      again: `taskyard child start --wait ${from('again')} 2>&1; true`,
      loud: 'yes | head -c 200000000',
      slow: 'exec sleep 600',
    });
    const commands = [
      `taskyard child start --wait ${from('again')}`,
      `taskyard child start --wait ${from('loud')} | wc -c`,
      `taskyard child start ${from('slow')}`,
      'for n in $(seq 301); do taskyard child wait child-6 > /dev/null 2>> ignored/waits & done',
      'until [ -s ignored/waits ]; do sleep 0.2; done; cat ignored/waits',
    ];
    const task = await world.ready('fix', [...commands, SOLVE].join('\n'));
    const [nesting, size, , waits] = world.runFile(task, 'agent-stdout.txt').split('\n');
    assert.match(nesting, /^Runs nest at most 4 deep/);
    assert.ok(size > 1_000_000 && size <= 2 ** 20, size);
    assert.match(waits, /^Too many calls of this run are waiting/);
  });
});
