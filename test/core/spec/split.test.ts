import assert from 'node:assert/strict';
import { findPlan, freePlanName } from '../../../src/core/spec/split';
import { useWorlds } from '../../support/world';

describe('a split plan', () => {
  const makeWorld = useWorlds();
  const input = { kind: 'text', origin: 'argument', sha256: 'a' };
  const plan = (sha256, dir?) =>
    JSON.stringify({
      input: { ...input, sha256 },
      created_at: '2026-01-05T09:00:00Z',
      updated_at: '2026-01-05T09:00:00Z',
      scopes: [
        { name: 'core', scope: 'First', dir },
        { name: 'web', scope: 'Then' },
      ],
    });

  it("is found for its own text, past a damaged one and another text's, and is never overwritten", async () => {
    const world = makeWorld({}, null);
    world.write('core.split.json', plan('b'));
    world.write('odd.split.json', plan('a', '../01_core'));
    world.write('own.split.json', `\uFEFF${plan('a', '01_core')}\r\n`);
    const warnings = [];
    const find = () => findPlan(world.repo, input, (text) => void warnings.push(text));

    assert.equal((await find()).file, 'own.split.json');
    assert.match(
      warnings.join(),
      /core\.split\.json is the unfinished split of another.*must be a package's folder/,
    );
    assert.equal(freePlanName(world.repo, 'core'), 'core-2.split.json');
    world.write('twin.split.json', plan('a'));
    await assert.rejects(find(), { category: 'usage', message: /Delete one/ });
  });
});
