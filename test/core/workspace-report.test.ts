import assert from 'node:assert/strict';
import { parseReport } from '../../src/core/workspace/report';

describe('the report of the bundle script', () => {
  it('names only plain paths inside the workspace', () => {
    const odd = ['.', './/etc/hosts', 'link/', 'a/./b', 'a//b', '../up', '.git/config'];
    const errors = ['error: open("/etc/hosts"): Permission denied', 'closed.txt: Permission denied'];
    const fields = [
      '/large',
      ...odd,
      './big.bin',
      '/errors',
      ...errors,
      '/ignored',
      './',
      'a//',
      'lib/',
      'a/b.js',
    ];
    const { large, unreadable, ignored } = parseReport(fields.join('\0'));
    assert.deepEqual([large, unreadable, ignored], [['big.bin'], ['closed.txt'], ['lib/', 'a/b.js']]);
  });
});
