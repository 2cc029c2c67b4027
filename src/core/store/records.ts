import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { writeFile } from 'atomically';
import * as z from 'zod';
import { hasCode, TaskyardError, unlessMissing } from '../errors';

/** The version of every record that this release writes, and the newest that it reads. */
const FORMAT = 1;
const versioned = z.object({ format: z.int() });

export class DamagedRecord extends TaskyardError {
  constructor(file: string, options?: ErrorOptions) {
    super('state', `${file} is damaged.`, options);
  }
}

export async function readRecord<T>(file: string, schema: z.ZodType<T>): Promise<T | undefined> {
  const text = await unlessMissing(readFile(file, 'utf8'));
  return text === undefined ? undefined : parseRecord(file, text, schema);
}

/** For many small records in a row, where the call that waits costs several times as much as the reading. */
export function readRecordSync<T>(file: string, schema: z.ZodType<T>): T | undefined {
  try {
    return parseRecord(file, readFileSync(file, 'utf8'), schema);
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return undefined;
    throw error;
  }
}

/** For a record that can be made again, where a damaged one is as good as none. */
export async function readRecordIfWhole<T>(file: string, schema: z.ZodType<T>): Promise<T | undefined> {
  try {
    return await readRecord(file, schema);
  } catch (error) {
    if (error instanceof DamagedRecord) return undefined;
    throw error;
  }
}

/**
 * A record that `canBeLost` is sent to the disk, but not waited for. A power cut in that moment can leave it damaged,
 * so its readers must get by without it.
 */
export async function writeRecord(file: string, record: object, { canBeLost = false } = {}): Promise<void> {
  const text = `${JSON.stringify({ format: FORMAT, ...record }, null, 2)}\n`;
  await writeFile(file, text, { fsyncWait: !canBeLost });
}

function parseRecord<T>(file: string, text: string, schema: z.ZodType<T>): T {
  const fields = parsed(file, (): unknown => JSON.parse(text));
  if (parsed(file, () => versioned.parse(fields)).format > FORMAT) {
    throw new TaskyardError('state', `${file} was written by a newer Taskyard. Upgrade to open it.`);
  }
  return parsed(file, () => schema.parse(fields));
}

function parsed<T>(file: string, parse: () => T): T {
  try {
    return parse();
  } catch (cause) {
    throw new DamagedRecord(file, { cause });
  }
}
