import { execa } from 'execa';
import { join } from 'shlex';
import { TaskyardError } from '../errors';
import { hostEnvironment } from '../process/host';

/** Runs a command of the set-up, whose output the user sees. Nobody is there to answer it. */
export async function runVisibly(argv: string[], env: Record<string, string> = {}): Promise<void> {
  const [program = '', ...args] = argv;
  const { failed, exitCode, signal } = await execa(program, args, {
    env: { ...hostEnvironment(), ...env },
    extendEnv: false,
    reject: false,
    stdio: ['ignore', 'inherit', 'inherit'],
  });
  if (!failed) return;
  const end = exitCode
    ? `exited with code ${exitCode}`
    : signal
      ? `was ended by ${signal}`
      : 'could not be started';
  throw new TaskyardError('setup', `${join(argv)} ${end}.`);
}

export function isRoot(): boolean {
  return process.getuid?.() === 0;
}

export function asRoot(argv: string[]): string[] {
  return isRoot() ? argv : ['sudo', '-n', ...argv];
}
