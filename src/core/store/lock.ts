import { mkdir } from 'node:fs/promises';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { lock } from 'proper-lockfile';
import { hasCode } from '../errors';

/** Runs `action` while no other process holds the lock on `file`. A dead holder's lock lapses in 10 s. */
export async function withLock<T>(
  file: string,
  action: (hasWaited: boolean) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  await mkdir(path.dirname(file), { recursive: true });
  const { release, hasWaited } = await acquire(file, signal);
  try {
    return await action(hasWaited);
  } finally {
    await release().catch(ignoreLapse);
  }
}

async function acquire(file: string, signal?: AbortSignal) {
  for (let delay = 3, hasWaited = false; ; delay = Math.min(delay * 1.5, 300), hasWaited = true) {
    try {
      return { release: await lock(file, { realpath: false, onCompromised: ignoreLapse }), hasWaited };
    } catch (error) {
      if (!hasCode(error, 'ELOCKED')) throw error;
    }
    await sleep(delay * (0.5 + Math.random()), undefined, { signal });
  }
}

// A lock lapses when the machine sleeps while it is held. The library's answer is to crash the process.
function ignoreLapse(): void {}
