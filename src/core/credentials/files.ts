import { lstat, readdir, readFile, stat } from 'node:fs/promises';
import path from 'node:path';
import { gitList, runGit } from '../git/git';
import type { Repository } from '../git/repository';
import { exists } from '../store/files';
import { inBatches } from '../store/kept';
import { formatOf, isPackageFolder } from './names';
import { scan, type Scanned } from './scan';

/** Larger files of these names are data. The state of a large Terraform project fits. */
const MAX_BYTES = 16 * 1024 ** 2;

export interface CredentialFile extends Scanned {
  /** Its path in the checkout. */
  file: string;
}

export interface UserSecret {
  file: string;
  name?: string;
  value: string;
}

/** Those of `paths` that are well-known credential files and hold a credential. A link holds none. */
export async function credentialFilesAmong(root: string, paths: string[]): Promise<string[]> {
  const files = await readCredentialFiles(root, paths);
  const stats = await Promise.all(files.map(({ file }) => lstat(path.join(root, file))));
  return files.filter((_, index) => stats[index]?.isFile()).map(({ file }) => file);
}

/** The credentials of the checkout that are in no commit: those in untracked and ignored files, and in edits. */
export async function userSecrets({ root }: Pick<Repository, 'root'>): Promise<UserSecret[]> {
  const [untracked, tracked] = await Promise.all([
    untrackedCandidates(root),
    gitList(root, ['ls-files', '-z', '--cached']),
  ]);
  const edited = await inBatches(await readCredentialFiles(root, tracked), async (it) => {
    const committed = scan(it.file, (await runGit(root, ['cat-file', 'blob', `HEAD:${it.file}`])).stdout);
    const isNew = (value: string) => !lineFeeds(committed.text).includes(lineFeeds(value));
    return { ...it, found: it.found.filter(({ value }) => isNew(value)) };
  });
  return [...(await readCredentialFiles(root, untracked)), ...edited].flatMap(secretsOf);
}

function lineFeeds(text: string): string {
  return text.replaceAll('\r\n', '\n');
}

/** A private key gives each of its lines, which are found however it is wrapped or escaped. A binary file gives nothing. */
export function secretsOf({ file, found }: CredentialFile): UserSecret[] {
  return found.flatMap(({ name, value, kind }) => {
    if (kind === 'binary') return [];
    // The first line can be the same in all keys of a type.
    const lines = value.replace(/\\[nr]/g, '\n').match(/[\w+/]{40,}/g) ?? [];
    const values = kind === 'pem' ? lines.slice(lines.length > 1 ? 1 : 0) : [value];
    return values.map((it) => ({ file, name, value: it }));
  });
}

/** Reads those of `paths` whose names match, through links, and gives those that hold a credential. */
export async function readCredentialFiles(root: string, paths: string[]): Promise<CredentialFile[]> {
  const read = await inBatches(paths.filter(formatOf), async (file) => {
    const bytes = await readIfSmall(path.join(root, file)).catch(() => undefined);
    return bytes ? [{ file, ...scan(file, bytes) }] : [];
  });
  return read.flat().filter(({ found }) => found.length > 0);
}

async function readIfSmall(file: string): Promise<Buffer | undefined> {
  const info = await stat(file);
  return info.isFile() && info.size <= MAX_BYTES ? readFile(file) : undefined;
}

/** The untracked and ignored files with the name of a credential file, also in submodules, but not in packages. */
export async function untrackedCandidates(root: string): Promise<string[]> {
  const hasSubmodules = await exists(path.join(root, '.gitmodules'));
  const [others, staged] = await Promise.all([
    gitList(root, ['ls-files', '-z', '--others', '--directory']),
    hasSubmodules ? gitList(root, ['ls-files', '-z', '--stage']) : [],
  ]);
  const submodules = staged.flatMap((entry) => /^160000 [^\t]*\t(.*)/s.exec(entry)?.[1] ?? []);
  const nested = await inBatches(submodules, async (folder) =>
    (await exists(path.join(root, folder, '.git')))
      ? (await untrackedCandidates(path.join(root, folder))).map((file) => `${folder}/${file}`)
      : [],
  );
  const own = await inBatches(others, (entry) => candidatesAt(root, entry));
  return [...own, ...nested].flat();
}

/** `entry` ends in a slash if it is a folder. */
async function candidatesAt(root: string, entry: string): Promise<string[]> {
  if (!entry.endsWith('/')) return formatOf(entry) ? [entry] : [];
  if (isPackageFolder(path.posix.basename(entry))) return [];
  const inside = await readdir(path.join(root, entry), { withFileTypes: true }).catch(() => []);
  const names = inside.map((it) => `${entry}${it.name}${it.isDirectory() ? '/' : ''}`);
  return (await Promise.all(names.map((name) => candidatesAt(root, name)))).flat();
}
