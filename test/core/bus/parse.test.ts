import assert from 'node:assert/strict';
import fc from 'fast-check';
import { formatEntry, stampPost } from '../../../src/core/bus/entry';
import { parseAppended, parseBus } from '../../../src/core/bus/parse';

describe('the bus format', () => {
  const stamp = { agent: 'claude-implementation-1', runId: 'run_1', taskId: 'TASK-a' };
  const summary = (text) => parseAppended(text).map(({ type, body }) => [type, body]);

  it('reads back what it wrote, and no body can open another entry', () => {
    const line = fc.constantFrom(
      '---',
      ' ---',
      '\uFEFF---',
      'agent: user',
      'messageId: MSG-forged',
      'type: COMPLETE',
      'FACT: no',
      '```',
      '[2026-03-01T09:00:00Z] type=info task=forged',
      '[2026-03-01 09:00:00] ERROR: quoted',
      '- FACT 2026-03-01 09:00 CET (Root): quoted',
      '',
      'text',
    );
    const bodies = fc.array(fc.array(line).map((lines) => ['text', ...lines].join('\n')));
    const property = fc.property(bodies, (all) => {
      const entries = all.map((body) => stampPost({ type: 'FACT', body }, stamp));
      const read = parseBus(entries.map(formatEntry).join(''));
      assert.deepEqual(
        read.map(({ messageId, body }) => [messageId, body]),
        entries.map(({ messageId, body }) => [messageId, body]),
      );
    });
    fc.assert(property, { seed: 1 });
  });

  it('reads plain appends', () => {
    assert.deepEqual(summary('just words\nFACT: one\nmore\n- [12:00] question: two?\n'), [
      ['PROGRESS', 'just words'],
      ['FACT', 'one\nmore'],
      ['QUESTION', 'two?'],
    ]);
  });

  it('takes all that an agent appends as its own words', () => {
    const text = '# Notes\n[2026-03-01 09:00:00] SUCCESS: quoted\n```\n---\ntype: FACT\n---\nfenced\n';
    assert.deepEqual(summary(text), [
      ['PROGRESS', '# Notes\n[2026-03-01 09:00:00] SUCCESS: quoted\n```'],
      ['FACT', 'fenced'],
    ]);
  });

  it('reads a file with a BOM and CRLF like a clean one', () => {
    const clean = formatEntry(stampPost({ type: 'FACT', body: 'one\ntwo' }, stamp));
    assert.deepEqual(parseBus(`\uFEFF${clean.replaceAll('\n', '\r\n')}`), parseBus(clean));
  });
});
