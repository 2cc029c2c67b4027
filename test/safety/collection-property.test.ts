import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { script, useWorlds } from '../support/world';

const NAMES = [
  'a',
  'b',
  'd/a',
  'd/b',
  'e/a',
  'e/b',
  '-x',
  'a b',
  'q"\\\\',
  'two\\nlines',
  'caf\\351',
  '\\377/a',
  '*',
];
const OLD = '-d "2020-01-01 00:00"';

/** `commit` prints the subject of each commit that it makes. */
const FUNCTIONS = `
next() { n=$((n + 1)); id="$ROUND-$n"; }
commit() { next; echo $id > "file-$id"; git add -A; git commit -qm "made-$id" "$@" && echo "made-$id"; }
`;

/** What a git that knows nothing of the files' past sees in them. */
const FRESH_TREE = 'export GIT_INDEX_FILE="$HOME/fresh-$ROUND"; git add -A; echo "tree $(git write-tree)"';

const file = fc
  .constantFrom(...NAMES)
  .map((name) => `"./$(printf '%b' '${name.replace(/\\(\d)/g, '\\0$1')}')"`);
const folder = fc.constantFrom('d', 'e', 'a');

const action = fc.oneof(
  {
    weight: 3,
    arbitrary: fc.tuple(file, fc.nat(9)).map(([it, n]) => `echo ${n} > ${it}; touch -h ${OLD} ${it}`),
  },
  { weight: 2, arbitrary: fc.tuple(file, file).map(([from, to]) => `mv -T ${from} ${to}`) },
  fc.tuple(folder, folder).map(([one, other]) => `mv ${one} swap; mv ${other} ${one}; mv swap ${other}`),
  fc
    .tuple(file, fc.constantFrom('chmod +x', 'chmod -x', 'rm -rf', 'git add', 'ln -sfT b'))
    .map(([it, run]) => `${run} ${it}`),
  fc
    .tuple(file, fc.constantFrom('assume-unchanged', 'skip-worktree'))
    .map(([it, mark]) => `git update-index --${mark} ${it}`),
  {
    weight: 6,
    arbitrary: fc.constantFrom(
      'commit',
      'commit; commit --amend',
      'commit && git reset -q --hard HEAD~',
      'commit && git reset -q --soft HEAD~',
      'next; git checkout -qb "side-$id"; commit',
      'next; git checkout -qb "side-$id"; commit; git checkout -q -',
      'git checkout -q --detach; commit',
      'git checkout -q "$START"',
      'next; git checkout -qb "side-$id"; commit; git checkout -q - && { commit; git merge -q --no-edit -; }',
      'commit; git checkout -q main && { commit; git checkout -qf -; }',
      'next; echo $id > "file-$id"; git stash push -qu -m "made-$id" && echo "made-$id"',
    ),
  },
);

describe('collection after random actions of an agent', () => {
  const makeWorld = useWorlds();

  it('holds what a fresh "git add -A" sees, and every commit that was made', async () => {
    const world = makeWorld();
    const files = NAMES.map(
      (name, n) =>
        `f="./$(printf '%b' '${name.replace(/\\(\d)/g, '\\0$1')}')"; mkdir -p "\${f%/*}"; echo ${n % 10} > "$f"; touch ${OLD} "$f"`,
    );
    const first = `${files.join('\n')}\ngit add -A; git commit -qm Files; git config index.version 4; git update-index --index-version 4`;
    execFileSync('sh', ['-ec', first], { cwd: world.repo, env: world.env });
    let [tasks, rounds, commits] = [0, 0, 0];

    async function round(name, command, actions) {
      const start = `ROUND=${++rounds} START=$(git branch --show-current) n=0`;
      const commands = [start, FUNCTIONS, ...actions, 'echo $ROUND > last', FRESH_TREE].join('\n');
      const task = await world.ok(...command, name, '--prompt', script(commands), '--wait');
      const said = world.runFile(task, 'agent-stdout.txt');
      assert.equal(world.git('rev-parse', `${name}^{tree}`), /^tree (\w+)$/m.exec(said)[1]);
      commits += said.match(/^made-/gm)?.length ?? 0;
      const reachable = world.git('log', '--all', '--format=%s');
      for (const [subject] of said.matchAll(/^made-.*/gm))
        assert.match(reachable, new RegExp(`${subject}$`, 'm'));
    }

    const actions = fc.array(action, { minLength: 6, maxLength: 16 });
    await fc.assert(
      fc.asyncProperty(actions, actions, async (one, other) => {
        const name = `t${++tasks}`;
        await round(name, ['new', '--no-verify'], one);
        await round(name, ['follow-up'], other);
      }),
      { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 5), endOnFailure: true },
    );
    assert.ok(commits > rounds, 'the agents made too few commits to prove anything');
  });
});
