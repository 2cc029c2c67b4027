import { createWriteStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { commitsBetween, type Commit } from '../git/commits';
import { git } from '../git/git';
import { fetchLfsObjects, type LfsSource } from '../git/lfs';
import { QUIET_FETCH } from '../git/remote';
import { isAncestor, treeOf, type Repository } from '../git/repository';
import type { Sandbox } from '../sandbox/sandbox';
import { withScratch } from '../store/files';
import type { Workspace, WorkspaceState } from './layout';
import { hostHead } from './repositories';
import { runScript } from './scripts';

/** What was done in a workspace since it was last brought to a commit. Its objects are in the user's repository. */
export interface Work {
  /** By a person in the workspace's window, then by the agent. */
  commits: Commit[];
  /** The files as they are now. */
  tree: string;
  /** Submodules and nested repositories that changed. No commit of the task can hold their content. */
  uncollected: string[];
}

/** Reads the work out of a workspace, and changes nothing in it. */
export async function fetchWork(
  repository: Repository,
  workspace: Workspace,
  sandbox: Sandbox,
  state: WorkspaceState,
) {
  const byPerson = await fetchWindowCommits(repository, workspace, state.commit);
  const bundled = await fetchBundle(repository, sandbox, state);
  const top = bundled.pop();
  const known = state.nested.split('\n');
  const nested = top?.message.split('\n').filter((line) => line && !known.includes(line)) ?? [];
  const work: Work = {
    commits: [...byPerson, ...bundled.filter(({ id }) => !byPerson.some((commit) => commit.id === id))],
    tree: top?.tree ?? (await treeOf(repository, state.commit)),
    uncollected: nested.map((line) => line.slice(line.indexOf(' ') + 1)),
  };
  const source: LfsSource = (name, write) => runScript(sandbox, 'lfsObject', { OBJECT: name }, write);
  for (const { tree } of top ? [...work.commits, top] : [])
    await fetchLfsObjects(repository, source, state.commit, tree);
  return work;
}

async function fetchWindowCommits(
  repository: Repository,
  workspace: Workspace,
  since: string,
): Promise<Commit[]> {
  const head = await hostHead(workspace);
  if (!head || head === since) return [];
  await fetchObjects(repository, workspace.hostGit, 'HEAD');
  return (await isAncestor(repository, since, head)) ? commitsBetween(repository, since, head) : [];
}

function fetchBundle(
  repository: Repository,
  sandbox: Sandbox,
  { commit, nested }: WorkspaceState,
): Promise<Commit[]> {
  return withScratch(async (scratch) => {
    const bundle = path.join(scratch, 'work.bundle');
    await runScript(sandbox, 'bundle', { COMMIT: commit, NESTED: nested }, (chunks) =>
      pipeline(chunks, createWriteStream(bundle)),
    );
    if ((await stat(bundle)).size === 0) return [];
    const [top = '', ref = ''] = (await git(repository.root, ['bundle', 'list-heads', bundle])).split(/\s/);
    await fetchObjects(repository, bundle, ref);
    return commitsBetween(repository, commit, top);
  });
}

async function fetchObjects({ root }: Repository, source: string, ref: string): Promise<void> {
  const flags = [...QUIET_FETCH, '--no-write-commit-graph'];
  await git(root, ['fetch', ...flags, '--', source, ref]);
}
