import { readdir } from 'node:fs/promises';
import path from 'node:path';
import { gitList } from './git';

/** The files by which CMake, Meson, Python and cargo mark a folder that they generate. */
const MARKERS = new Set(['CMakeCache.txt', 'meson-private', 'pyvenv.cfg', 'CACHEDIR.TAG']);
/** Enough for `out/build/debug`. */
const MAX_DEPTH = 2;
const UNTRACKED = ['ls-files', '-z', '--others', '--exclude-standard', '--directory'];

/**
 * The build folders and virtual environments that are untracked, yet in no `.gitignore`, each with a slash at its end.
 * They count as ignored: as uncommitted work, every build by the agent would change them, and the task could not land.
 */
export async function outputFolders(root: string): Promise<string[]> {
  return markedAmong(root, await gitList(root, UNTRACKED));
}

/** Lines for a workspace's ignore file: those folders, and where cargo will build once the agent runs it. */
export async function outputRules(root: string): Promise<string[]> {
  const listed = await gitList(root, [...UNTRACKED, '--cached']);
  const present = await markedAmong(root, listed);
  const tracked = listed.filter((file) => /(^|\/)(Cargo\.toml$|target\/.)/.test(file));
  const targets = tracked
    .filter((file) => path.posix.basename(file) === 'Cargo.toml')
    .map((file) => path.posix.join(file, '../target/'))
    .filter((folder) => !tracked.some((file) => file.startsWith(folder)));
  return [...present, ...targets].map(ignoreRuleFor);
}

/** git lists an untracked folder with a slash at its end. */
async function markedAmong(root: string, listed: string[]): Promise<string[]> {
  const folders = listed.filter((it) => it.endsWith('/'));
  return (await Promise.all(folders.map((it) => markedFolders(root, it, MAX_DEPTH)))).flat();
}

function ignoreRuleFor(folder: string): string {
  return `/${folder.replace(/[\\*?[]/g, '\\$&').replace(/[\r\n]/g, '?')}`;
}

async function markedFolders(root: string, folder: string, depth: number): Promise<string[]> {
  const entries = await readdir(path.join(root, folder), { withFileTypes: true }).catch(() => []);
  if (entries.some(({ name }) => MARKERS.has(name))) return [folder];
  const inner = depth > 0 ? entries.filter((it) => it.isDirectory()) : [];
  return (
    await Promise.all(inner.map(({ name }) => markedFolders(root, `${folder}${name}/`, depth - 1)))
  ).flat();
}
