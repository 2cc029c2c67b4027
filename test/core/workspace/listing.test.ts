import assert from 'node:assert/strict';
import fc from 'fast-check';
import { differingParts, linesOf } from '../../../src/core/workspace/listing';

describe('the parts in which two listings differ', () => {
  const lines = fc.uniqueArray(fc.constantFrom('a', 'aa', 'ab', 'ba', 'b', 'a/b', 'a\nb', 'b/a\n', 'ab/a'));
  const listing = (names) => names.map((name) => `${name}//\n`).join('');
  const without = (one, other) => one.filter((line) => !other.includes(line));

  it('hold, as whole lines, all that only one of them has', () => {
    const holds = (one, other) => {
      const [gone, added] = differingParts(listing(one), listing(other)).map(linesOf);
      assert.deepEqual(
        [without(gone, added), without(added, gone)],
        [without(one, other), without(other, one)],
      );
    };
    fc.assert(fc.property(lines, lines, holds), { seed: 1, numRuns: 3000 });
  });

  it('leave out what is alike at both ends', () =>
    assert.deepEqual(differingParts(listing(['a', 'b', 'c', 'd']), listing(['a', 'x', 'c', 'd'])), [
      'b//\n',
      'x//\n',
    ]));
});
