import { Readable } from 'node:stream';

export const CAPS = 'with 192 MB of heap and 20 s of processor for each process';

/** A command line that runs `argv` with the cap on processor time. */
export const timed = (argv) => ['sh', '-c', 'ulimit -t 20; exec "$@"', 'sh', ...argv];

export function cap(world) {
  world.cli = timed(world.cli);
  world.env.NODE_OPTIONS = '--max-old-space-size=192';
  return world;
}

/** Spaces, for as long as they are read. */
export function endless() {
  const chunk = Buffer.alloc(64 * 1024, ' ');
  return new Readable({
    read() {
      this.push(chunk);
    },
  });
}
