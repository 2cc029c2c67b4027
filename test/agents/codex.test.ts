import assert from 'node:assert/strict';
import { itWorksLikeTheOthers, useRealAgent, WRONG_THEN_RIGHT } from '../support/agent-suite';
import { SOLVE } from '../support/world';

describe('the real Codex, on a scripted model', () => {
  const setUp = useRealAgent('codex');
  itWorksLikeTheOthers(setUp, { shell: 'cat notes.txt' });

  it('takes --profile before its own arguments, on a resume too, and reaches the provider named there', async () => {
    const launcher = { command: ['codex', '--profile', 'team'], model: undefined };
    const { world, model } = await setUp(WRONG_THEN_RIGHT, { launcher });
    delete world.env.OPENAI_BASE_URL;
    const provider = `name = "Local"\nbase_url = "${model.url}/v1"\nenv_key = "OPENAI_API_KEY"`;
    const choice = 'model = "of-the-profile"\nmodel_provider = "local"';
    const profile = `${choice}\n[model_providers.local]\n${provider}\n`;
    world.write('../home/.local/agent-environments/codex/team.config.toml', profile);

    const task = await world.ok('new', 'fix', '--prompt', 'Mend the answer', '--wait');
    assert.deepEqual([task.runs.length, task.notes, model.requests[3].body.model], [2, [], 'of-the-profile']);
    assert.match(model.requests[3].text, /Trying 43/);
    assert.deepEqual(task.refused_hosts, []);
  });

  it('asks for no host of its own accord, unless its settings turn plug-ins on', async () => {
    // Long enough for what Codex fetches in the background.
    const steps = [
      { shell: `sleep 3; ${SOLVE}` },
      { text: 'Done.\n\nCommit message:\nSet the answer\n\nIt was 41.' },
    ];
    const { world } = await setUp([...steps, ...steps]);
    assert.deepEqual((await world.ok('new', 'quiet', '--prompt', 'Fix it', '--wait')).refused_hosts, []);
    assert.match(
      world.git('log', '-1', '--format=%B', 'quiet'),
      /^Set the answer\n\nIt was 41\.\n\nAgent-Task: /,
    );

    world.write('../home/.local/agent-environments/codex/config.toml', '[features]\nplugins = true\n');
    const { refused_hosts: hosts } = await world.ok('new', 'plugged', '--prompt', 'Fix it', '--wait');
    assert.ok(hosts.includes('github.com:443'), hosts.join());
  });

  it("can read in its own read-only sandbox inside Taskyard's", async () => {
    const { world, model } = await setUp([{ shell: 'cat notes.txt; touch new' }, { text: 'Read.' }]);
    await world.ok('ask', '--prompt', 'Read the notes');
    assert.match(model.requests[1].text, /seven.{1,12}eight.*Read-only file system/);
  });
});
