import { lstat, mkdir, readdir, realpath } from 'node:fs/promises';
import { homedir } from 'node:os';
import path from 'node:path';
import { TaskyardError, unlessMissing } from '../errors';
import { isWithin } from '../home';
import { hostEnvironment } from '../process/host';
import { withoutSecrets } from '../secrets';
import { ownCheckoutAround, type Checkout } from './checkout';
import type { Mount } from './sandbox';
import { userSecrets } from './toolchains';

const NO_SANDBOX = 'or set RUN_AGENT_SANDBOX=none to run with no sandbox';
/** What of a repository makes the user's own git run something. */
const GIT_CONTROLS = ['hooks', 'config', 'config.worktree', 'commondir', 'gitdir'];
/** They name places that do not exist inside, or are Taskyard's own. */
const HOST_ONLY = /^(XDG_\w+|TASKYARD_\w+|TE?MP|(OLD)?PWD|ALL_PROXY|DBUS_\w+)$/i;

/** The caller's variables that an agent in a sandbox gets: no secret, and no address with a password in it. */
export function passableVariables(): Record<string, string> {
  const entries = Object.entries(withoutSecrets(hostEnvironment()));
  return Object.fromEntries(
    entries.filter(([name, value]) => !HOST_ONLY.test(name) && !/:\/\/[^/\s]+@/.test(value)),
  );
}

/** Refuses to open `folders` for writing if that would undo the sandbox, or if an earlier agent has redirected a path. */
export async function requireSafe(folders: string[], prompt: string): Promise<void> {
  const real = await Promise.all(folders.map(realPlace));
  for (const secret of await secretPlaces()) {
    const folder = real.find((it) => isWithin(it, secret));
    if (folder === undefined) continue;
    const problem = `A sandbox that can write ${folder} would lay open ${secret}.`;
    throw new TaskyardError('sandbox', `${problem} Use another folder, ${NO_SANDBOX}.`);
  }
  for (const file of [...folders, prompt]) {
    const target = await realPlace(file);
    const around = real.filter((it, index) =>
      [it, folders[index] ?? it].some((name) => name !== file && isWithin(name, file)),
    );
    if (around.every((it) => isWithin(it, target))) continue;
    const problem = `${file} leads to ${target} through a link that an agent could have made.`;
    throw new TaskyardError('sandbox', `${problem} If you made it, give that path itself.`);
  }
}

/** The checkout that git needs beyond `cwd`, a real path. Not one that holds the user's keys, as one of dotfiles does. */
export async function outerCheckout(cwd: string): Promise<Checkout | undefined> {
  const checkout = await ownCheckoutAround(cwd);
  if (!checkout || isWithin(cwd, checkout.commonDir)) return undefined;
  const { root, commonDir } = checkout;
  // A bare repository with its worktrees inside would lay them all open.
  if (isWithin(commonDir, root)) return undefined;
  const main = path.basename(commonDir) === '.git' ? path.dirname(commonDir) : commonDir;
  const secrets = await secretPlaces();
  return secrets.some((it) => isWithin(root, it) || isWithin(main, it)) ? undefined : checkout;
}

function secretPlaces(): Promise<string[]> {
  return Promise.all([homedir(), ...userSecrets()].map(realPlace));
}

/** Where `file` is, or would be once it is made. */
export async function realPlace(file: string): Promise<string> {
  return (
    (await unlessMissing(realpath(file))) ??
    path.join(await realPlace(path.dirname(file)), path.basename(file))
  );
}

/** `folders` to write, and to read the `runner` with the role prompts beside it. All are real paths. */
export async function inPlaceMounts(given: string[], runner: string, outer?: Checkout): Promise<Mount[]> {
  const folders = outer ? [...given, outer.commonDir, outer.gitDir] : given;
  const isOpen = (file: string) => folders.some((folder) => isWithin(folder, file));
  const roles = (await readdir(path.dirname(runner), { withFileTypes: true }))
    .filter((entry) => entry.isFile() && /^THE_PROMPT.*\.md$/.test(entry.name))
    .map(({ name }) => path.join(path.dirname(runner), name));
  const controls = (await Promise.all([...given.map(gitControls), outer ? outerControls(outer) : []])).flat();
  const readOnly = [runner, ...controls, ...roles.filter((file) => !isOpen(file))];
  // A mount point cannot be renamed, so no folder above one of these can be swapped for another, or for a link.
  const above = [...folders, ...readOnly].flatMap(ancestorsOf).filter(isOpen);
  return [...new Set([...folders, ...above, ...readOnly])]
    .sort((one, other) => one.length - other.length)
    .map((file) => ({ source: file, target: file, writable: !readOnly.includes(file) }));
}

/** For a later sandbox with the same mounts, where something else than a sandbox could have moved one. */
export async function requireUnmoved(mounts: Mount[]): Promise<void> {
  for (const { source } of mounts) {
    if ((await unlessMissing(realpath(source))) !== source)
      throw new TaskyardError('sandbox', `${source} was moved or replaced by a link, so no agent starts.`);
  }
}

async function gitControls(folder: string): Promise<string[]> {
  const git = path.join(folder, '.git');
  const stat = await unlessMissing(lstat(git));
  if (!stat?.isDirectory()) return stat?.isFile() ? [git] : [];
  return repositoryControls(git, GIT_CONTROLS);
}

/** Other worktrees are out of sight, so git would take them for deleted, and prune them. */
async function outerControls({ gitDir, commonDir }: Checkout): Promise<string[]> {
  const shared = await repositoryControls(commonDir, [...GIT_CONTROLS, 'worktrees']);
  return [...shared, ...(await entriesOf(gitDir, GIT_CONTROLS))];
}

async function repositoryControls(git: string, names: string[]): Promise<string[]> {
  await mkdir(path.join(git, 'hooks')).catch(() => {});
  return entriesOf(git, names);
}

async function entriesOf(git: string, names: string[]): Promise<string[]> {
  const entries = await readdir(git, { withFileTypes: true });
  return entries
    .filter((it) => names.includes(it.name) && !it.isSymbolicLink())
    .map(({ name }) => path.join(git, name));
}

function ancestorsOf(file: string): string[] {
  const parent = path.dirname(file);
  return parent === file ? [] : [parent, ...ancestorsOf(parent)];
}
