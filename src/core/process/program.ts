import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import { decodeLossless } from '../file-names';
import { hostEnvironment } from './host';
import { spawn } from './spawn';

interface ProgramOptions {
  cwd?: string;
  signal?: AbortSignal;
}

/** Runs one of the system's programs, whose messages are then in English. */
export async function runProgram(program: string, args: string[], options: ProgramOptions = {}) {
  const child = spawn(program, args, {
    ...options,
    env: { ...hostEnvironment(), LC_ALL: 'C' },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const ended = once(child, 'close').finally(() => options.signal?.throwIfAborted());
  const [stdout, stderr] = await Promise.all([buffer(child.stdout), buffer(child.stderr), ended]);
  return { ok: child.exitCode === 0, stdout: decodeLossless(stdout), stderr: stderr.toString().trim() };
}

/** Leaves a shell script running at a low priority. At the lowest, it would starve beside agents while it holds a lock. */
export function runInBackground(script: string, args: string[], { cwd = '/', env = hostEnvironment() } = {}) {
  // Where Linux shares the processor by session, a process is nice to others only if its session is.
  const yielding = '{ echo 10 > /proc/self/autogroup; } 2> /dev/null';
  const argv = ['-n', '10', 'sh', '-c', `${yielding}\n${script}`, 'sh', ...args];
  const child = spawn('nice', argv, { cwd, env, detached: true, stdio: 'ignore' });
  child.on('error', () => {}).unref();
}
