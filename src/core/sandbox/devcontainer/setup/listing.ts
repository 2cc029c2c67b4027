import type { FileHandle } from 'node:fs/promises';
import { execa, type Options } from 'execa';
import { TaskyardError } from '../../../errors';
import { lastLines } from '../../../text';
import type { Container } from '../container';
import { engineEnvironment } from '../engine';

// All reading and writing of a container's files is done inside it, where no link can lead to the host's.

export interface Inside {
  container: Container;
  /** The workspace's path there. */
  root: string;
  signal?: AbortSignal;
}

export interface Item {
  isFolder: boolean;
  size: number;
  /** The same in a faithful copy. */
  look: string;
  /** Differs after any change, even one that puts the time back. */
  stamp: string;
  /** Since `markUnread`. */
  isRead: boolean;
}

export interface Listing {
  /** By their paths below the workspace, and by their absolute paths. */
  workspace: Map<string, Item>;
  outside: Map<string, Item>;
  /** A checksum of the config of the agent's repository. */
  gitConfig: string;
  /** The names of the container's processes, but for those that only keep it running. */
  processes: string[];
}

const UNREAD = '946684800';
const MARK_UNREAD = 'TZ=UTC0 find "$1" -type f -exec touch -a -c -t 200001010000 {} + || :';

/** Lists the folder $2, but for the paths in $3.... */
const LIST = String.raw`
root=$1 start=$2
shift 2
cksum < "$root/.git/config"
for folder in /proc/[0-9]*; do
  { read -r stat < "$folder/stat"; } 2> /dev/null || continue
  case $stat in "$$ "* | *') Z '*) continue ;; esac
  name=${'$'}{stat#*(}
  printf '%s|' "${'$'}{name%)*}"
done
echo
for skipped; do shift; set -- "$@" -path "$skipped" -prune -o; done
TZ=UTC0 find "$start" "$@" -exec stat -c '%f|%s|%X|%y|%z|%i|%u:%g|%n' {} + 2> /dev/null || :
`;

/** GNU tar needs these to keep times whole and to take names as they are. Others ignore them. */
const PACK =
  'TAR_OPTIONS="--format=posix --verbatim-files-from" exec tar -c -f - --numeric-owner --no-recursion -C / -T -';
const UNPACK = 'unset TAR_OPTIONS; exec tar -x -p -f - --numeric-owner -C /';

/** A folder that is a mount can only be emptied. */
const REMOVE = String.raw`
while IFS= read -r file; do
  rm -rf "$file" 2> /dev/null || { [ -d "$file" ] && [ -z "$(ls -A "$file")" ]; } || exit 1
done
`;

const NEVER_LISTED = ['/proc', '/sys', '/dev', '/taskyard'];
const IDLE = /^(|sleep|(docker-|podman-)?init|catatonit|tini)$/;
const LINE = /^([\da-f]+)\|(\d+)\|(-?\d+)\|([^|]+)\|([^|]+\|\d+)\|([\d:]+)\|(\/.*)$/s;
const MAX_LISTING_BYTES = 256 * 1024 * 1024;

/** Sets back the time of last access of the workspace's files. The kernel moves it when one is read. */
export async function markUnread(inside: Inside): Promise<void> {
  await asRoot(inside, MARK_UNREAD, [inside.root]);
}

export async function list(inside: Inside, start: string): Promise<Listing> {
  const { root, container } = inside;
  const elsewhere = container.own.filter((target) => !`${target}/`.startsWith(`${root}/`));
  const skipped = [...NEVER_LISTED, ...elsewhere, ...container.environment.map(({ target }) => target)];
  const [gitConfig = '', names = '', ...lines] = (
    await asRoot(inside, LIST, [root, start, ...skipped])
  ).split('\n');
  const listing: Listing = {
    workspace: new Map(),
    outside: new Map(),
    gitConfig,
    processes: names.split('|').filter((name) => !IDLE.test(name)),
  };
  for (const line of lines) {
    const [, mode = '', size, readAt, writtenAt, change, owner, file] = LINE.exec(line) ?? [];
    if (!file) throw new TaskyardError('sandbox', "A file's name has a line break.");
    const isFolder = (parseInt(mode, 16) & 0o170000) === 0o040000;
    const isFile = (parseInt(mode, 16) & 0o170000) === 0o100000;
    const item = {
      isFolder,
      size: Number(size),
      look: `${mode} ${size} ${writtenAt}`,
      stamp: isFolder ? `${mode} ${owner}` : `${mode} ${size} ${writtenAt} ${change}`,
      isRead: isFile && readAt !== UNREAD,
    };
    if (file.startsWith(`${root}/`)) listing.workspace.set(file.slice(root.length + 1), item);
    else if (file !== root) listing.outside.set(file, item);
  }
  if (!listing.workspace.has('.git/config'))
    throw new TaskyardError('sandbox', 'The files could not be listed.');
  return listing;
}

export async function pack(inside: Inside, files: string[], archive: string): Promise<void> {
  const input = files.map((file) => `.${file}\n`).join('');
  await asRoot(inside, PACK, [], { input, stdout: { file: archive }, buffer: { stdout: false } });
}

export async function unpack(inside: Inside, archive: FileHandle): Promise<void> {
  await asRoot(inside, UNPACK, [], {
    input: archive.createReadStream({ autoClose: false, highWaterMark: 2 ** 20 }),
  });
}

export async function remove(inside: Inside, files: string[]): Promise<void> {
  if (files.length > 0) await asRoot(inside, REMOVE, [], { input: `${files.join('\n')}\n` });
}

async function asRoot({ container, signal }: Inside, script: string, args: string[], streams: Options = {}) {
  const flags = ['--interactive', '--user', '0', '--workdir', '/'];
  const { failed, stdout, stderr, shortMessage } = await execa(
    container.engine,
    ['exec', ...flags, container.name, 'sh', '-c', script, 'sh', ...args],
    {
      input: '',
      ...streams,
      maxBuffer: MAX_LISTING_BYTES,
      env: engineEnvironment(),
      extendEnv: false,
      reject: false,
      cancelSignal: signal,
    },
  );
  signal?.throwIfAborted();
  if (failed) throw new TaskyardError('sandbox', lastLines(String(stderr), 2) || (shortMessage ?? ''));
  return String(stdout);
}
