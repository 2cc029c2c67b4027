import assert from 'node:assert/strict';
import { needSandbox } from '../support/tools';
import { script, useWorlds } from '../support/world';

describe('a cached baseline', () => {
  const makeWorld = useWorlds();
  before(function () {
    needSandbox(this);
  });

  it("is measured again once the user's tool settings or build variables have changed", async () => {
    const check = 'grep -q mirror ~/.npmrc && [ -z "$CFLAGS" ] && [ ! -e broken ]';
    const world = makeWorld({ checks: [check] });
    const verdict = async (name) =>
      (await world.json('new', name, '--prompt', script('touch broken'), '--wait')).result.verdict;
    assert.equal(await verdict('unset'), 'still_failing');
    world.write('../home/.npmrc', 'registry=https://mirror.example.test/\n');
    assert.equal(await verdict('settings'), 'regressed');
    world.env.CFLAGS = '-Werror';
    assert.equal(await verdict('variable'), 'still_failing');
  });
});
