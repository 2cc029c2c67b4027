import { lstat } from 'node:fs/promises';
import path from 'node:path';
import { TaskyardError, unlessMissing } from '../errors';
import { withScratch } from '../store/files';
import { bulleted } from '../text';
import { git, gitList } from './git';
import { mergeTrees } from './merge';
import { currentBranch, type Repository } from './repository';
import { switchCheckout, type Switch } from './switch';
import { changedFiles, editTree, setIndexEntries, type Step } from './trees';
import { captureWorkingTree, copyIndex, type WorkingTree } from './working-tree';
import { refuseUnfinishedOperation } from './worktrees';

// With switch.ts, the only code that writes to a user's checkout.
// All is merged in the object store first, so that a conflict changes nothing.

interface Advance {
  branch: string;
  commits: Step;
  /** Starts above the tree of `commits.from` where the user's own uncommitted edits are among the new commits. */
  trees: Step;
}

/** Merges a step into the files alone, and gives the paths that changed. */
export async function mergeIntoFiles(checkout: Repository, step: Step): Promise<string[]> {
  const { changes } = await switchCheckout(checkout, (scratch) => planFiles(checkout, step, scratch));
  return changes.map((change) => change.path);
}

/** Moves the checked-out branch. Staged edits stay staged, and unstaged ones unstaged. */
export async function advanceCheckout(checkout: Repository, advance: Advance): Promise<void> {
  await switchCheckout(checkout, async (scratch) => {
    const planned = await planFiles(checkout, advance.trees, scratch);
    if ((await currentBranch(checkout)) !== advance.branch) {
      throw new TaskyardError(
        'git',
        `${advance.branch} is no longer checked out. Nothing was changed; try again.`,
      );
    }
    await prepareIndex(checkout, advance, path.join(scratch, 'next-index'));
    return { ...planned, branch: { ref: `refs/heads/${advance.branch}`, ...advance.commits } };
  });
}

/** Refuses, as `advanceCheckout` would, but sooner: before minutes are spent on checks. */
export function rehearseAdvance(checkout: Repository, step: Step): Promise<unknown> {
  return withScratch((scratch) => planFiles(checkout, step, scratch));
}

async function planFiles(checkout: Repository, step: Step, scratch: string): Promise<Switch> {
  await refuseUnfinishedOperation(checkout);
  const working = await captureWorkingTree(checkout, scratch);
  const merged = await mergeEdits(checkout, step, working.tree, 'uncommitted');
  const changes = await changedFiles(checkout, working.tree, merged);
  const added = changes.filter(({ status }) => status === 'added').map((change) => change.path);
  await refuseToOverwriteIgnored(checkout, working, added);
  return { files: { from: working.tree, to: merged }, changes };
}

async function mergeEdits(checkout: Repository, step: Step, edited: string, kind: string): Promise<string> {
  const { tree, conflicts } = await mergeTrees(checkout, step.from, edited, step.to);
  if (conflicts.length === 0) return tree;
  const advice = 'Nothing was changed. Commit, stash or undo them, then try again.';
  throw new TaskyardError(
    'checkout_conflict',
    `Your ${kind} edits conflict with the task in:\n${bulleted(conflicts)}\n${advice}`,
  );
}

/** git takes ignored files to be expendable. A user's `.env` is not. */
async function refuseToOverwriteIgnored(
  { root }: Repository,
  working: WorkingTree,
  added: string[],
): Promise<void> {
  const occupied = new Set<string>();
  for (const file of added) {
    const obstacle = await findObstacle(root, file);
    if (obstacle) occupied.add(obstacle);
  }
  if (occupied.size === 0) return;
  const env = { GIT_INDEX_FILE: working.index };
  const ignored = await gitList(root, ['ls-files', '-z', '--others', '--directory', '--', ...occupied], {
    env,
  });
  if (ignored.length === 0) return;
  const advice = 'Nothing was changed. Move them away, then try again.';
  throw new TaskyardError(
    'checkout_conflict',
    `The task would overwrite ignored files:\n${bulleted(ignored)}\n${advice}`,
  );
}

/** What stands at `file`, or where one of its folders has to go. */
async function findObstacle(root: string, file: string): Promise<string | undefined> {
  for (let candidate = file; candidate !== '.'; candidate = path.posix.dirname(candidate)) {
    const stat = await unlessMissing(lstat(path.join(root, candidate)));
    if (stat) return candidate === file || !stat.isDirectory() ? candidate : undefined;
  }
  return undefined;
}

async function prepareIndex(checkout: Repository, { commits, trees }: Advance, index: string): Promise<void> {
  const env = { GIT_INDEX_FILE: await copyIndex(checkout, index) };
  const staged = await git(checkout.root, ['write-tree'], { env });
  // Edits that are being committed count as staged, as with `git commit --all`.
  const committed = await changedFiles(checkout, commits.from, trees.from);
  const merged = await mergeEdits(checkout, trees, await editTree(checkout, staged, committed), 'staged');
  // Setting single entries keeps the marks on the others, such as intent-to-add.
  await setIndexEntries(checkout, index, await changedFiles(checkout, staged, merged));
}
