import { busEnd, busFile, entryPages } from '../bus/bus';
import { busTaskId } from '../bus/entry';
import type { RunRef } from '../run/folder';
import type { OpenSpell } from '../task/record';
import type { Task } from '../task/task';

// Both machines note where a spell begins in their own bus and runs, and read its part from there.

type Marks = Pick<OpenSpell, 'busStart' | 'firstRun' | 'firstChild'>;

export async function marksOf({ repository, record }: Task): Promise<Marks> {
  const busStart = await busEnd(busFile(repository));
  return { busStart, firstRun: record.runs.length, firstChild: record.children.length };
}

export function runsSince({ record }: Task, marks: Marks): (RunRef & { parent?: string })[] {
  return [...record.runs.slice(marks.firstRun), ...record.children.slice(marks.firstChild)];
}

/** The task's entries from a byte offset to the present end of the bus, a page at a time. */
export async function* entriesSince({ repository, record }: Task, offset: number) {
  const file = busFile(repository);
  const last = await busEnd(file);
  for await (const { entries, next } of entryPages(file, offset)) {
    yield { entries: entries.filter(({ taskId }) => taskId === busTaskId(record.name)), next };
    if (next >= last) return;
  }
}
