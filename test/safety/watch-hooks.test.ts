import assert from 'node:assert/strict';
import { needSandbox } from '../support/tools';
import { script, useWorlds } from '../support/world';

const WATCH = ['watch', '--branches', 'agent/*', '--once', '--interval', '0.2'];
const PRE_COMMIT = `#!/bin/sh
if git grep --cached INTERNAL -- '*.txt'; then exit 1; fi
sed -i 's/ *$//' answer.txt && git add answer.txt
`;

describe("a watcher's commit hooks", () => {
  const makeWorld = useWorlds();
  before(function () {
    needSandbox(this);
  });

  it('keep refused work from the remote until a follow-up has mended it, and their rewrites are checked', async () => {
    const [author, watcher] = [makeWorld(), makeWorld({ checks: ['grep -q "42 " answer.txt'] }, null)];
    const remote = author.path('../remote.git');
    const there = (...args) => author.git('-C', remote, ...args);
    author.git('clone', '-q', '--bare', '.', remote);
    for (const world of [author, watcher]) {
      world.git('remote', 'add', 'origin', remote);
      world.git('pull', '-q', 'origin', 'main');
    }
    watcher.write('.git/hooks/pre-commit', PRE_COMMIT, 0o755);
    const request = async (command, commands) => {
      await author.ok(command, 'agent/fix', '--prompt', script(commands), '--no-run');
      author.git('push', '-q', 'origin', 'agent/fix');
      await watcher.refused(4, 'unverified', ...WATCH);
      author.git('fetch', '-q', 'origin', 'agent/fix:agent/fix');
      return there('log', '-1', '--format=%B', 'agent/fix');
    };

    const first = await request(
      'new',
      `echo '42 ' > answer.txt; printf 'INTER%s' NAL > plan.txt; touch kept.txt`,
    );
    assert.match(first, /^Result: withheld\n\nThe watcher's pre-commit hook refused/);
    assert.equal(there('diff', '--name-only', 'agent/fix^^', 'agent/fix', '--', '*.txt'), '');

    const second = await request('follow-up', 'echo public > plan.txt');
    assert.match(second, /^Result: unverified[^]*FAIL: grep/, 'the check passed only before the rewrite');
    assert.deepEqual(
      ['plan.txt', 'kept.txt', 'answer.txt'].map((file) => there('cat-file', '-s', `agent/fix:${file}`)),
      ['7', '0', '3'],
    );
    assert.doesNotMatch(there('log', '--all', '--patch'), /INTERNAL/);
  });
});
