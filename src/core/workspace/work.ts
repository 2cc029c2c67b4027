import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { mkdir, rename, stat } from 'node:fs/promises';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { TaskyardError } from '../errors';
import { commitsBetween, type Commit } from '../git/commits';
import { askGit, git } from '../git/git';
import { QUIET_FETCH } from '../git/remote';
import { isAncestor, treeOf, type Repository } from '../git/repository';
import { changedFiles } from '../git/trees';
import type { Sandbox } from '../sandbox/sandbox';
import { exists, withScratch } from '../store/files';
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
  for (const { tree } of top ? [...work.commits, top] : [])
    await fetchLfsObjects(repository, sandbox, state.commit, tree);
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

/** A bundle holds only the pointers. */
async function fetchLfsObjects(
  repository: Repository,
  sandbox: Sandbox,
  from: string,
  tree: string,
): Promise<void> {
  if (!(await askGit(repository.root, ['config', '--get', 'filter.lfs.clean']))) return;
  const changed = (await changedFiles(repository, from, tree)).filter(({ mode }) => mode.startsWith('100'));
  for (let start = 0; start < changed.length; start += 500) {
    const paths = changed.slice(start, start + 500).map((change) => change.path);
    const pointer = ['--all-match', '-e', '^version https://git-lfs', '-e', '^oid sha256:'];
    const lines =
      (await askGit(repository.root, ['grep', '-I', '-h', '-G', ...pointer, tree, '--', ...paths])) ?? '';
    for (const [, id = ''] of lines.matchAll(/oid sha256:([0-9a-f]{64})$/gm))
      await fetchLfsObject(repository, sandbox, id);
  }
}

async function fetchLfsObject({ commonDir }: Repository, sandbox: Sandbox, id: string): Promise<void> {
  const name = `${id.slice(0, 2)}/${id.slice(2, 4)}/${id}`;
  const stored = path.join(commonDir, 'lfs/objects', name);
  if (await exists(stored)) return;
  const partial = path.join(commonDir, 'lfs/tmp', `${id}-${process.pid}`);
  await Promise.all([stored, partial].map((file) => mkdir(path.dirname(file), { recursive: true })));
  await runScript(sandbox, 'lfsObject', { OBJECT: name }, (chunks) =>
    pipeline(chunks, createWriteStream(partial)),
  );
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(partial)) hash.update(chunk as Buffer);
  const actual = hash.digest('hex');
  if (actual === id) return rename(partial, stored);
  // A pointer that was written as text, such as a test's fixture, has no object behind it.
  if ((await stat(partial)).size > 0) {
    throw new TaskyardError(
      'git',
      `The workspace's Git LFS object ${id} is damaged. Write its file there again.`,
    );
  }
}
