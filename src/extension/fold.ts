import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Folds a burst of calls into the one that is running and one more. Each caller's promise settles after a
 * run that began later than the call, so it never sees stale data.
 */
export function folded(action: () => Promise<void>, delayMs = 0): () => Promise<void> {
  let last: Promise<unknown> = Promise.resolve();
  let waiting: Promise<void> | undefined;
  return () => {
    waiting ??= last.then(async () => {
      await sleep(delayMs);
      waiting = undefined;
      await action();
    });
    last = waiting.catch(() => undefined);
    return waiting;
  };
}

/** Drops a call while another with its key is under way, as a double click must not do a thing twice. */
export function oneAtATime(): (key: string, action: () => Promise<void>) => Promise<void> {
  const underWay = new Set<string>();
  return async (key, action) => {
    if (underWay.has(key)) return;
    underWay.add(key);
    await action().finally(() => underWay.delete(key));
  };
}
