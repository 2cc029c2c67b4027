import { TaskyardError } from '../../errors';
import { git } from '../../git/git';
import { isAncestor, mergeBase, resolveRef } from '../../git/repository';
import { findTasks } from '../../task/find';
import { commitBeneath, type History } from '../../task/history';
import { branchRef, type Task } from '../../task/task';
import { bulleted } from '../../text';

// The user can amend, rebase or reset a commit that a task builds on, often to take a key out of it. The task's history
// still holds the old commit, which must not be published with it.

export interface Rewrite {
  /** Where the task belongs now. */
  onto: string;
  /** The oldest of the old commits beneath the task, and those that it merged. */
  dropped: string[];
}

/** Undefined if the user has taken back nothing that the task's history holds. */
export async function findRewrite(task: Task, history: History): Promise<Rewrite | undefined> {
  const { repository, record } = task;
  // All beneath it came from the remote.
  if (record.isFetched) return undefined;
  const beneath = commitBeneath(history);
  const base = record.base && (await resolveRef(repository, `refs/heads/${record.base}`));
  const kept = base ? [base] : ['HEAD', ...(await branchesWithoutTask(task, history))];
  const old = await git(repository.root, ['rev-list', '--stdin', beneath, '--not', '--remotes', '--'], {
    input: kept.map((it) => `^${it}\n`).join(''),
  });
  const dropped = [...old.split('\n').filter(Boolean).slice(-1), ...(await droppedMerges(task, history))];
  if (dropped.length === 0) return undefined;
  // What is checked out may be other work, which must not go along.
  const onto = base || (await mergeBase(repository, 'HEAD', beneath));
  if (onto) return { onto, dropped };
  throw new TaskyardError(
    'conflict',
    `${record.name} builds on a commit that no branch holds. ${rebaseAdvice(task, history)}`,
  );
}

/** The tips of the branches that hold the commit beneath the task, but for those of tasks that start there too. */
async function branchesWithoutTask({ repository }: Task, history: History): Promise<string[]> {
  const format = '--format=%(objectname) %(refname)';
  const listed = await git(repository.root, [
    'for-each-ref',
    format,
    '--contains',
    commitBeneath(history),
    'refs/heads',
    'refs/tags',
  ]);
  const tasks = new Set((await findTasks(repository)).tasks.map(branchRef));
  return listed.split('\n').flatMap((line) => {
    const [id, ref = ''] = line.split(' ');
    return id && !tasks.has(ref) ? [id] : [];
  });
}

/**
 * The commits of the base branch that were merged into the task and that it no longer holds, as its reflog tells.
 * Refuses such a commit of any other branch, as the task would lose that branch's work without it.
 */
export async function droppedMerges(task: Task, history: History): Promise<string[]> {
  const { repository, record } = task;
  const merged = history.commits.flatMap(({ parents }) => parents.slice(1));
  if (merged.length === 0) return [];
  const log = await git(repository.root, ['log', '--walk-reflogs', '--format=%H %gD', '--branches', '--']);
  const entries = [...log.matchAll(/^(\w+) (?:refs\/heads\/)?(.+)@\{/gm)];
  const dropped: string[] = [];
  for (const commit of merged) {
    const holders = entries.flatMap(([, id, branch]) =>
      id === commit && branch && branch !== record.name ? [branch] : [],
    );
    if (holders.length === 0 || (await isAncestor(repository, history.start.id, commit))) continue;
    const kept = [...new Set([...holders, record.base ?? ''])]
      .filter(Boolean)
      .map((it) => `refs/heads/${it}`);
    if (
      !(await git(repository.root, [
        'rev-list',
        '-1',
        '--ignore-missing',
        commit,
        '--not',
        '--remotes',
        ...kept,
        '--',
      ]))
    )
      continue;
    if (!holders.includes(record.base ?? '')) {
      const cause = `${record.name} holds a merge of ${holders[0]} as it was before you rewrote it (${commit.slice(0, 10)}).`;
      throw new TaskyardError(
        'conflict',
        `${cause} Undo that merge on the branch ${record.name}, and merge ${holders[0]} again.`,
      );
    }
    dropped.push(commit);
  }
  return dropped;
}

export function rewriteConflict(task: Task, history: History, files: string[]): TaskyardError {
  const { name, base = 'your branch' } = task.record;
  const cause = `${name} builds on a commit that ${base} no longer holds, and conflicts with what it holds now in`;
  return new TaskyardError('conflict', `${cause}:\n${bulleted(files)}\n${rebaseAdvice(task, history)}`);
}

function rebaseAdvice({ record: { name, base = 'BRANCH' } }: Task, history: History): string {
  return `Move it with "git rebase --onto ${base} ${commitBeneath(history).slice(0, 10)} ${name}", and try again.`;
}
