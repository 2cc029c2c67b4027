import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { useRealAgent } from '../support/agent-suite';
import { SOLVE } from '../support/world';

for (const [agent, variable, folder] of [
  ['claude', 'CLAUDE_CONFIG_DIR', 'projects'],
  ['codex', 'CODEX_HOME', 'sessions'],
] as const) {
  describe(`the conversations of the real ${agent}`, () => {
    const setUp = useRealAgent(agent);

    it('are resumed from the shared login, and hidden from another repository', async () => {
      const { world, model } = await setUp([
        { text: 'I note zebra.', shell: SOLVE },
        { text: 'Done.' },
        { text: 'I note zebu.', shell: 'echo more >> notes.txt' },
        { text: 'Done again.' },
        // The pattern does not match itself in this conversation's own record.
        {
          shell: `${SOLVE}; grep -rlaE 'I note z[e]b' "$${variable}" > found.txt; ls "$${variable}" > all.txt`,
        },
        { text: 'Looked.' },
      ]);
      const task = await world.ok('new', 'fix', '--prompt', 'Mend the answer', '--wait');
      // Earlier versions left it in the login itself.
      const stored = path.join(task.runs[0].dir, '../../conversations');
      const login = path.join(world.home, '.local/agent-environments', agent);
      const own = path.join(stored, fs.readdirSync(stored)[0], `${folder}%2F`);
      fs.cpSync(own, path.join(login, folder), { recursive: true });
      fs.rmSync(stored, { recursive: true });

      const { result, usage } = await world.json('follow-up', 'fix', '--prompt', 'Add a note', '--wait');
      assert.deepEqual(
        [result.state, result.runs.length, result.notes, usage.input_tokens],
        ['ready', 2, [], 4000],
      );
      assert.ok(/I note zebra.*Add a note/s.test(model.requests[2].text));

      world.git('clone', '-q', '.', '../other');
      const other = path.join(world.dir, 'other');
      const { code, stderr } = await world.run(['new', 'look', '--prompt', 'Look', '--wait'], { cwd: other });
      assert.equal(code, 0, stderr);
      assert.equal(world.git('-C', other, 'show', 'look:found.txt'), '');
      assert.match(world.git('-C', other, 'show', 'look:all.txt'), /^sessions$/m);
      // What an agent cannot rename over a mount, it must not leave beside it.
      assert.deepEqual(
        fs.readdirSync(login).filter((name) => name.includes('.json.')),
        [],
      );
    });
  });
}
