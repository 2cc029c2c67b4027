import { randomUUID } from 'node:crypto';
import { chmod, readdir, rm } from 'node:fs/promises';
import path from 'node:path';
import { inBatches } from '../store/kept';
import { copyEntries, copyFiles, isFolder, matchFolder, type Copy } from './copy';
import { entryOf, linesOf, type Listing } from './listing';
import { setAside, trashFolder } from './trash';

/** What a copy holds. The source was listed before it was copied, so the copy is never older than that says. */
export interface Mirrored {
  listing: Listing;
  unreadable: string[];
}

/** Starting a `cp` takes as long as it needs for this many files. */
const FILES_PER_PROCESS = 40;

/** Brings a copy from `before` to `listing` by applying only what differs. Gives what could not be read. */
export async function updateMirror(copy: Copy, before: Mirrored, listing: Listing): Promise<string[]> {
  if (before.listing === listing) return before.unreadable;
  const difference = compare(before.listing, listing);
  const dropped = path.join(path.dirname(copy.target), `dropped-${randomUUID()}`);
  try {
    const steps = await planSteps(copy, difference);
    if (!isWorthwhile(steps, difference)) {
      await setAside(copy.target, dropped);
      return await copyFiles(copy);
    }
    const unreadable = await inBatches(steps, (step) => takeStep(copy, step, dropped));
    // Last, and from the inside out, as a folder may become one that cannot be entered.
    for (const { folder } of steps.toReversed()) await matchFolder(copy, folder);
    const still = before.unreadable.filter((it) => difference.files.has(it) && !difference.changed.has(it));
    return [...still, ...unreadable.flat()];
  } finally {
    await trashFolder(dropped);
  }
}

interface Difference {
  /** All that the source has now, each with whether it is a folder. */
  files: Map<string, boolean>;
  changed: Set<string>;
  /** The folders in which something differs, each with all the names that it has now. Outer ones come first. */
  folders: Map<string, string[]>;
}

function compare(before: Listing, now: Listing): Difference {
  const gone = new Set(linesOf(before));
  const files = new Map<string, boolean>();
  const changed = new Set<string>();
  for (const line of linesOf(now)) {
    const { file, isFolder } = entryOf(line);
    files.set(file, isFolder);
    if (!gone.delete(line)) changed.add(file);
  }
  const parents = [...changed, ...[...gone].map((line) => entryOf(line).file)].map(parentOf);
  const touched = [...new Set([...changed, ...parents])].filter((file) => files.get(file)).sort();
  const folders = new Map(touched.map((folder): [string, string[]] => [folder, []]));
  for (const file of files.keys()) if (file) folders.get(parentOf(file))?.push(path.basename(file));
  return { files, changed, folders };
}

/** What to do in one folder of the copy. A name can be in both lists. */
interface Step {
  folder: string;
  remove: string[];
  add: string[];
}

/** Goes by what each folder really holds, which may include a file that lived only while the copy was made. */
async function planSteps({ target }: Copy, { files, changed, folders }: Difference): Promise<Step[]> {
  const steps: Step[] = [];
  const added = new Set<string>();
  for (const [folder, names] of folders) {
    if (isInside(added, folder) || !(await isFolder(path.join(target, folder)))) continue;
    await chmod(path.join(target, folder), 0o755);
    const held = await readdir(path.join(target, folder), { withFileTypes: true });
    const staying = held.filter((entry) => {
      const file = path.join(folder, entry.name);
      return files.get(file) === entry.isDirectory() && (entry.isDirectory() || !changed.has(file));
    });
    const stays = new Set(staying.map(({ name }) => name));
    const add = names.filter((name) => !stays.has(name));
    for (const name of add) added.add(path.join(folder, name));
    steps.push({ folder, add, remove: held.map(({ name }) => name).filter((name) => !stays.has(name)) });
  }
  return steps;
}

/** Not if starting anew is quicker, nor if a name is no UTF-8, as Node cannot hand that to `cp`. */
function isWorthwhile(steps: Step[], { files, folders }: Difference): boolean {
  const names = [...folders.keys(), ...steps.flatMap(({ add, remove }) => [...add, ...remove])];
  return steps.length < 100 + files.size / FILES_PER_PROCESS && !names.some((it) => it.includes('\uFFFD'));
}

async function takeStep(copy: Copy, { folder, remove, add }: Step, dropped: string): Promise<string[]> {
  for (const name of remove) {
    const file = path.join(copy.target, folder, name);
    await ((await isFolder(file)) ? setAside(file, dropped) : rm(file));
  }
  return copyEntries(copy, folder, add);
}

function isInside(folders: Set<string>, file: string): boolean {
  return file !== '' && (folders.has(file) || isInside(folders, parentOf(file)));
}

function parentOf(file: string): string {
  return file.slice(0, Math.max(0, file.lastIndexOf('/')));
}
