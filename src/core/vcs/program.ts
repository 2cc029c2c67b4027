import { once } from 'node:events';
import { hasCode, TaskyardError } from '../errors';
import { hostEnvironment } from '../process/host';
import { spawn } from '../process/spawn';
import { lastLines, plainText } from '../text';

// Unlike Taskyard's unattended steps, these run as the user would run them: with hooks, signing and prompts.

/** A git hook has these, and they would aim a command at another repository or index. */
const AIMING = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|OBJECT_DIRECTORY)$/;

interface Outcome {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Gives the output of a command that must succeed, less the final line break. */
export async function outputOf(folder: string, argv: string[]): Promise<string> {
  const outcome = await runAsUser(folder, argv, 'pipe');
  if (outcome.code !== 0) throw failure(argv, outcome);
  return outcome.stdout.replace(/\n$/, '');
}

/** Runs a command that must succeed, on the user's terminal. */
export async function attend(folder: string, argv: string[]): Promise<void> {
  const outcome = await runAsUser(folder, argv, 'inherit');
  if (outcome.code !== 0) throw failure(argv, outcome);
}

export async function runAsUser(
  folder: string,
  [program = '', ...args]: string[],
  output: 'pipe' | 'inherit',
): Promise<Outcome> {
  const inherited = Object.entries(hostEnvironment()).filter(([name]) => !AIMING.test(name));
  const child = spawn(program, args, {
    cwd: folder,
    env: { ...Object.fromEntries(inherited), HGPLAIN: '1', HGENCODING: 'utf-8' },
    stdio: [output === 'pipe' ? 'ignore' : 'inherit', output, output],
  });
  const streams = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const)
    child[name]?.setEncoding('utf8').on('data', (text: string) => (streams[name] += text));
  await once(child, 'close').catch((error: unknown) => {
    if (!hasCode(error, 'ENOENT')) throw error;
    throw new TaskyardError('not_installed', `${folder} needs ${program}, which is not on PATH. Install it.`);
  });
  return { code: child.exitCode, ...streams };
}

export function failure(argv: string[], { code, stdout, stderr }: Outcome): TaskyardError {
  const command = argv[argv[1] === '-c' ? 3 : 1];
  const said = lastLines(plainText(stderr || stdout), 10);
  return new TaskyardError(
    'git',
    `${argv[0]} ${command} failed${said ? `: ${said}` : ` with exit code ${code}.`}`,
  );
}
