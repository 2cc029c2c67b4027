import assert from 'node:assert/strict';
import { HookFailure } from '../../../src/core/flows/landing/hook-failure';

describe('the advice after a hook has refused a commit', () => {
  const file = '.agents/tasks/2027/01/01-1025-fix';
  const cases = [
    ['commit-msg', false, `Fix it\n\nAgent-Task: ${file}\nsubject must be lower-case`, false],
    ['commit-msg', true, 'subject must be lower-case', true],
    ['pre-commit', false, `${file}: unknown word`, true],
    ['pre-commit', false, 'index.js: unknown word', false],
  ] as const;
  for (const [hook, isRecord, output, isOffered] of cases) {
    it(`${isOffered ? 'offers' : 'does not offer'} to leave out the task's text after ${hook}`, () => {
      const result = { command: hook, exitCode: 1, output, log: 'hook.log' };
      const failure = new HookFailure(hook, result as never, [], { message: 'Fix it', isRecord } as never);
      assert.equal(failure.advice('land', 'fix', file).includes('"taskFile": false'), isOffered);
    });
  }
});
