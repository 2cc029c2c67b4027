import assert from 'node:assert/strict';
import fc from 'fast-check';
import { PARSERS, PIECES, tryParser } from './parsers';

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
