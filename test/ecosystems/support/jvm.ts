import assert from 'node:assert/strict';
import { internet } from '../../support/internet';
import { script } from '../../support/world';
import type { ProjectWorld } from './project';

/** `command` makes the tool download from the repository at `url`. */
export function refusesOtherHosts(current: () => ProjectWorld, command: (url: string) => string) {
  it('shows the host of a repository that only the agent names as refused', async () => {
    const prompt = script(`exec 2>&1; ${command('https://elsewhere.example.test')}; exit 1`);
    const world = current();
    const { result: task } = await world.json('new', 'refused', '--prompt', prompt, '--wait');
    assert.deepEqual(
      task.refused_hosts,
      ['elsewhere.example.test:443'],
      world.runFile(task, 'agent-stdout.txt'),
    );
    assert.doesNotMatch(internet.requests.join(), /elsewhere\.example\.test/);
  });
}
