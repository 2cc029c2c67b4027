import { randomUUID } from 'node:crypto';
import { mkdir, rename, stat } from 'node:fs/promises';
import path from 'node:path';
import * as z from 'zod';
import { unlessMissing } from '../../../errors';
import { stateHome } from '../../../home';
import { listFolder, removeFolder } from '../../../store/files';
import { withLock } from '../../../store/lock';
import { readRecordIfWhole, writeRecord } from '../../../store/records';
import { conditions } from './effects';

// One folder for each entry, named after its key. It gets that name when it is whole, and then never changes.

const MAX_ENTRIES = 8;
const HOUR_MS = 3600 * 1000;
/** From when it was made, as a set-up can install what no lock file pins. */
const RESULT_LASTS_MS = 7 * 24 * HOUR_MS;
const REFUSAL_LASTS_MS = HOUR_MS;
const PARTIAL = 'partial';

const entryRecord = z.object({
  madeAt: z.number(),
  /** Absent where the set-up ran well but cannot be kept, so that other tasks do not wait for it. */
  result: z.object({ conditions, removed: z.array(z.string()), bytes: z.number() }).optional(),
});
export type Entry = z.infer<typeof entryRecord> & { folder: string };
export type Result = NonNullable<Entry['result']>;

/** The disk space of all cached set-ups. */
export async function setupCacheBytes(): Promise<number> {
  let bytes = 0;
  for (const folder of await entryFolders())
    for (const name of await listFolder(folder))
      bytes += (await unlessMissing(stat(path.join(folder, name))))?.size ?? 0;
  return bytes;
}

export function archiveOf(folder: string): string {
  return path.join(folder, 'files.tar');
}

export function whileMaking<T>(
  key: string,
  action: (hasWaited: boolean) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  return withLock(path.join(storeFolder(), 'locks', key), action, signal);
}

/** Those whose name starts with `key`, the newest first. Those past their time are deleted on the way. */
export async function entriesFor(key: string): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const folder of await entryFolders()) {
    const isPartial = path.basename(folder).startsWith(PARTIAL);
    const record = isPartial
      ? undefined
      : await readRecordIfWhole(path.join(folder, 'entry.json'), entryRecord);
    const madeAt = record?.madeAt ?? (await unlessMissing(stat(folder)))?.mtimeMs ?? 0;
    if (Date.now() - madeAt > (record?.result ? RESULT_LASTS_MS : REFUSAL_LASTS_MS))
      await removeFolder(folder);
    else if (record && path.basename(folder).startsWith(key)) entries.push({ ...record, folder });
  }
  return entries.sort((one, other) => other.madeAt - one.madeAt);
}

/** Adds the entry that `fill` makes in a folder, and drops the oldest beyond the limit. */
export async function publish(
  key: string,
  fill: (folder: string) => Promise<Result | undefined>,
): Promise<void> {
  const id = randomUUID();
  const partial = path.join(storeFolder(), 'entries', `${PARTIAL}-${id}`);
  await mkdir(partial, { recursive: true, mode: 0o700 });
  try {
    const result = await fill(partial);
    await writeRecord(path.join(partial, 'entry.json'), { madeAt: Date.now(), result });
    await rename(partial, path.join(partial, '..', `${key}-${id}`));
  } finally {
    await removeFolder(partial);
  }
  const results = (await entriesFor('')).filter(({ result }) => result);
  for (const { folder } of results.slice(MAX_ENTRIES)) await removeFolder(folder);
}

async function entryFolders(): Promise<string[]> {
  const folder = path.join(storeFolder(), 'entries');
  return (await listFolder(folder)).map((name) => path.join(folder, name));
}

function storeFolder(): string {
  return path.join(stateHome(), 'setups');
}
