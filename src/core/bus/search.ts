import { entryPages } from './bus';
import { inTimeOrder, isNewestFirst, type BusEntry } from './tail';
import { passes, relatedIds, type BusFilter } from './threads';

/** Small enough that parsing one keeps an editor waiting for a few milliseconds only. */
const PAGE_BYTES = 128 * 1024;

/** The newest `limit` entries of whole buses that pass `filter` or reply to one that does, and how many there are. */
export async function searchBuses(files: string[], filter: BusFilter, limit: number, signal: AbortSignal) {
  const buses: BusEntry[][] = [];
  let total = 0;
  for (const file of files) {
    const isReversed = await isNewestFirst(file);
    const questions = new Set<string>();
    let kept: BusEntry[] = [];
    for await (const { entries } of entryPages(file, 0, PAGE_BYTES)) {
      if (signal.aborted) break;
      for (const entry of entries) {
        if (!passes(entry, filter) && !relatedIds(entry).some((id) => questions.has(id))) continue;
        if (entry.type === 'QUESTION' && entry.messageId) questions.add(entry.messageId);
        kept.push({ ...entry, file });
        total++;
      }
      kept = isReversed ? kept.slice(0, limit) : kept.slice(-limit);
    }
    buses.push(isReversed ? kept.reverse() : kept);
  }
  return { entries: inTimeOrder(buses).slice(-limit), total };
}
