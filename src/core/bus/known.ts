import { createHash } from 'node:crypto';
import type { FoundEntry } from './parse';

type Said = Pick<FoundEntry, 'type' | 'body'>;

/** What a run's bus file has held. An edit tool writes that file anew, and only what it adds is news. */
export class Known {
  /** By digest, so its size follows the number of entries, which the relay limits. */
  private readonly counts = new Map<string, number>();
  /** While the file is read again: what is yet to be met in it. */
  private expected?: Map<string, number>;

  add({ type, body }: Said): void {
    const key = keyOf(hashOf(type).update(body));
    this.counts.set(key, (this.counts.get(key) ?? 0) + 1);
  }

  beginRereading(): void {
    this.expected = new Map(this.counts);
  }

  endRereading(): void {
    this.expected = undefined;
  }

  /** Plain lines that came at different times were entries of their own, but read as one the second time. */
  newsIn(entry: FoundEntry): FoundEntry {
    if (!this.expected) return entry;
    if (this.meet(hashOf(entry.type).update(entry.body))) return { ...entry, body: '' };
    const lines = entry.body.split('\n');
    let [start, hash] = [0, hashOf(entry.type)];
    for (const [index, line] of lines.entries()) {
      if (index === start && !line.trim()) start++;
      else if (this.meet(hash.update(index === start ? line.trimStart() : `\n${line}`).copy()))
        [start, hash] = [index + 1, hashOf('PROGRESS')];
    }
    return start === 0 ? entry : { type: 'PROGRESS', body: lines.slice(start).join('\n') };
  }

  private meet(hash: Hash): boolean {
    const key = keyOf(hash);
    const left = this.expected?.get(key) ?? 0;
    if (left > 0) this.expected?.set(key, left - 1);
    return left > 0;
  }
}

type Hash = ReturnType<typeof createHash>;

function hashOf(type: string): Hash {
  return createHash('sha256').update(`${type}\n`);
}

function keyOf(hash: Hash): string {
  return hash.digest().toString('latin1', 0, 12);
}
