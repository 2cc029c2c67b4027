import { TaskyardError } from '../errors';
import { lastLines } from '../text';
import { askGit, runGit } from './git';
import type { Repository } from './repository';

export interface RemoteBranch {
  remote: string;
  branch: string;
}

/** As it is written in the config. Undefined if there is no such remote. */
export function remoteUrl({ root }: Repository, remote: string): Promise<string | undefined> {
  return askGit(root, ['config', '--get', `remote.${remote}.url`]);
}

export async function requireRemoteBranch(
  repository: Repository,
  { remote, branch }: RemoteBranch,
): Promise<void> {
  if (
    (await askGit(repository.root, ['check-ref-format', `refs/heads/${branch}`])) === undefined ||
    branch.startsWith('-')
  )
    throw new TaskyardError('usage', `"${branch}" is not a valid branch name to push to. Choose another.`);
  if (/^(HEAD$|refs\/)/.test(branch) || branch.startsWith(`${remote}/`))
    throw new TaskyardError(
      'usage',
      `"${branch}" would become a new branch of that very name. Give the name alone, such as main.`,
    );
  if ((await remoteUrl(repository, remote)) === undefined)
    throw new TaskyardError(
      'usage',
      `There is no remote ${remote} to push to. Add it with "git remote add ${remote} URL".`,
    );
}

/** Fetches the branch, and gives its commit. Undefined if the remote has no such branch. */
export async function fetchBranch(repository: Repository, target: RemoteBranch, signal: AbortSignal) {
  const ref = `refs/heads/${target.branch}`;
  const commit = await remoteTip(repository, target, signal);
  if (commit)
    await talk(
      repository,
      ['fetch', '--quiet', '--no-tags', '--no-write-fetch-head', target.remote, ref],
      signal,
    );
  return commit;
}

export async function remoteTip(
  repository: Repository,
  { remote, branch }: RemoteBranch,
  signal: AbortSignal,
) {
  const ref = `refs/heads/${branch}`;
  const listed = await talk(repository, ['ls-remote', remote, ref], signal);
  return listed
    .split('\n')
    .find((line) => line.endsWith(`\t${ref}`))
    ?.split('\t')[0];
}

/** Never by force. False if the branch has moved since it was fetched. */
export async function pushCommit(
  repository: Repository,
  { remote, branch }: RemoteBranch,
  commit: string,
  signal: AbortSignal,
): Promise<boolean> {
  // No hook runs here, and so neither does the one that uploads large files.
  if (await askGit(repository.root, ['config', '--get', 'filter.lfs.clean']))
    await talk(repository, ['lfs', 'push', remote, commit], signal);
  const flags = ['--porcelain', '--no-follow-tags', '--no-signed', '--recurse-submodules=no'];
  const report = await talk(repository, ['push', ...flags, remote, `${commit}:refs/heads/${branch}`], signal);
  return !MOVED.test(report);
}

const MOVED = /^!\t.*\t\[rejected\]/m;
const TIMEOUT_MS = 15 * 60_000;

async function talk({ root }: Repository, args: string[], signal: AbortSignal): Promise<string> {
  const limit = AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]);
  const { exitCode, stdout, stderr } = await runGit(root, args, { signal: limit }).catch((error: unknown) => {
    signal.throwIfAborted();
    throw limit.aborted ? new TaskyardError('git', `git ${args[0]} got no answer in 15 minutes.`) : error;
  });
  if (exitCode === 0 || MOVED.test(stdout.toString())) return stdout.toString();
  const refusal = /^!\t.*\t(.*)/m.exec(stdout.toString())?.[1] ?? '';
  const cause = lastLines(`${stderr}\n${refusal}`, 6).replace(/(:\/\/)[^/\s]*@/g, '$1');
  throw new TaskyardError('git', `git ${args[0]} failed: ${cause}`);
}
