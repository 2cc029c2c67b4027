import path from 'node:path';
import { script } from './world';

/** Writes a prompt for the shell launcher under each name, which an agent gives to a child with `from(name)`. */
export function writePrompts(world, prompts: Record<string, string>) {
  for (const [name, commands] of Object.entries(prompts)) world.write(`ignored/${name}.md`, script(commands));
}

export const from = (name) => `--prompt-file ignored/${name}.md`;

/** The records of a task's child runs, in the order of their start. */
export function childRecords(world, task) {
  return task.children.map(({ dir }) => JSON.parse(world.read(path.join(dir, 'run.json'))));
}

/** Every command of a sandbox, once. It needs the prompts in `TOUR_PROMPTS`, and prints `TOUR_OUTPUT`. */
export const TOUR = `exec 2>&1
echo "from the parent" | taskyard bus post --type decision > /dev/null
taskyard child start ${from('middle')}
taskyard child wait
taskyard child list | cut -d' ' -f1-5
taskyard bus read --type FACT,DECISION | sed 's/^[0-9][^ ]*  \\([A-Z]*  [^ ]*\\).*/\\1/'
eval "$(run-agent.sh shell test ignored/failing.md; echo code=$?)"
echo "code $code"; cat "$RUN_DIR/agent-stdout.txt" "$RUN_DIR/agent-stderr.txt"; tail -1 "$RUN_DIR/cwd.txt"
echo '{"jsonrpc":"2.0","id":7,"method":"ping"}' | taskyard mcp | grep -c '"id":7'`;

export const TOUR_PROMPTS = {
  middle: `taskyard child start --wait ${from('inner')}; echo "the middle sees $(cat answer.txt)"`,
  inner: 'echo 42 > answer.txt; taskyard bus post "from within" > /dev/null; echo "the inner is done"',
  failing: 'ls; echo trouble >&2; exit 7',
};

export const TOUR_OUTPUT = `child-1
the inner is done
the middle sees 42
child-1  finished  shell
DECISION  command-implementation-1
    from the parent
FACT  command-child-2
    from within
code 7
answer.test.sh
trouble
EXIT_CODE=7
1
`;
