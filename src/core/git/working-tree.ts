import { cp, lstat } from 'node:fs/promises';
import path from 'node:path';
import { TaskyardError, unlessMissing } from '../errors';
import { exists } from '../store/files';
import { feedGit, git, gitList, runGit } from './git';
import { outputFolders } from './output-folders';
import type { Repository } from './repository';

const MAX_UNTRACKED_BYTES = 1024 ** 3;

export interface WorkingTree {
  tree: string;
  /** An index of exactly that tree, which knows the files' sizes and times. */
  index: string;
}

/** Records what the user sees (staged, unstaged and untracked) through an index in `scratch`. */
export async function captureWorkingTree(repository: Repository, scratch: string): Promise<WorkingTree> {
  const { root } = repository;
  const index = await copyIndex(repository, path.join(scratch, 'working-index'));
  const options = { env: { GIT_INDEX_FILE: index } };
  const listed = await gitList(
    root,
    ['ls-files', '-z', '-v', '--cached', '--others', '--exclude-standard'],
    options,
  );
  const tagged = (tags: RegExp) => listed.filter((line) => tags.test(line)).map((line) => line.slice(2));

  // These two marks hide a file's edits from git, though not from the user.
  await feedGit(root, ['update-index', '-z', '--no-assume-unchanged', '--stdin'], tagged(/^[a-z]/), options);
  const skipped = [...(await sizesOf(root, tagged(/^s/i))).keys()];
  await feedGit(root, ['update-index', '-z', '--no-skip-worktree', '--stdin'], skipped, options);
  await git(root, ['add', '--update', '--sparse'], options);

  // A name that ends in a slash is a repository of its own, whose files no tree here can hold.
  const others = tagged(/^\?.*[^/]$/s);
  const outputs = others.some((file) => file.includes('/')) ? await outputFolders(root) : [];
  const untracked = others.filter((file) => !outputs.some((folder) => file.startsWith(folder)));
  refuseHugeFiles(await sizesOf(root, untracked));
  await feedGit(
    root,
    ['update-index', '-z', '--add', '--remove', '--replace', '--stdin'],
    untracked,
    options,
  );
  return { tree: await git(root, ['write-tree'], options), index };
}

/** Whether no file that `index` knows has been touched since it was written. */
export async function isUntouched({ root }: Repository, index: string): Promise<boolean> {
  if (!(await exists(index))) return false;
  const strict = ['-c', 'core.trustCtime=true', '-c', 'core.checkStat=default'];
  const args = [...strict, 'diff-files', '--name-only', '--ignore-submodules'];
  const { exitCode, stdout } = await runGit(root, args, { env: { GIT_INDEX_FILE: index } });
  return exitCode === 0 && stdout.length === 0;
}

/** The copy keeps its time, which is how git spots files that changed in the second that it was written. */
export async function copyIndex({ gitDir }: Repository, copy: string): Promise<string> {
  await unlessMissing(cp(path.join(gitDir, 'index'), copy, { preserveTimestamps: true }));
  return copy;
}

async function sizesOf(root: string, files: string[]): Promise<Map<string, number>> {
  const sizes = new Map<string, number>();
  for (const file of files) {
    const stat = await unlessMissing(lstat(path.join(root, file)));
    if (stat) sizes.set(file, stat.size);
  }
  return sizes;
}

function refuseHugeFiles(sizes: Map<string, number>): void {
  if ([...sizes.values()].reduce((sum, size) => sum + size, 0) <= MAX_UNTRACKED_BYTES) return;
  const [largest] = [...sizes].reduce((a, b) => (b[1] > a[1] ? b : a));
  throw new TaskyardError(
    'input',
    `Untracked files add up to over 1 GiB (the largest is ${largest}). Commit them, or list them in .gitignore.`,
  );
}
