import path from 'node:path';
import { execa } from 'execa';
import type * as z from 'zod';
import { engineName } from '../../config/schema';
import { TaskyardError } from '../../errors';
import { findProgram, passedVariables } from '../../process/host';
import { lastLines } from '../../text';

export type Engine = z.infer<typeof engineName>;

/** Compose fills any variable that it has into a definition, so it gets only those that find the engine. */
const ENGINE_VARIABLES = [
  /^(PATH|HOME|USER|TMPDIR|LANG|XDG_\w+|DBUS_SESSION_BUS_ADDRESS)$/i,
  /^(DOCKER|CONTAINERS?|PODMAN|BUILDKIT|BUILDX|BUILDAH)_\w+$/i,
  /^((HTTPS?|NO)_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_\w+)$/i,
];

export function engineEnvironment(): Record<string, string> {
  return passedVariables(ENGINE_VARIABLES);
}

/** The first engine that answers. */
export async function findEngine(wanted?: Engine): Promise<Engine> {
  const problems: string[] = [];
  for (const name of wanted ? [wanted] : engineName.options) {
    if (!(await findProgram(name))) continue;
    const { failed, stdout, stderr } = await tryEngine(name, ['version'], { timeout: 20_000 });
    // `docker` can be Podman's stand-in for it, which takes other flags.
    if (!failed) return /^Client:\s+Podman/m.test(stdout) ? 'podman' : name;
    problems.push(
      `${name} does not answer (${lastLines(stderr, 1) || 'timed out'}). Start it, and check that you may use it.`,
    );
  }
  throw new TaskyardError(
    'sandbox',
    problems.join(' ') || `A devcontainer needs ${wanted ?? 'Docker or Podman'}. Install it.`,
  );
}

interface Options {
  timeout?: number;
  cancelSignal?: AbortSignal;
}

export function tryEngine(engine: Engine, args: string[], options: Options = {}) {
  return execa(engine, args, {
    timeout: 600_000,
    // Not the checkout, which can be moved at any moment.
    cwd: path.parse(process.execPath).root,
    ...options,
    env: engineEnvironment(),
    extendEnv: false,
    stdin: 'ignore',
    reject: false,
  });
}

export async function runEngine(engine: Engine, args: string[], options: Options = {}): Promise<string> {
  const { failed, stdout, stderr, shortMessage } = await tryEngine(engine, args, options);
  options.cancelSignal?.throwIfAborted();
  if (!failed) return stdout;
  throw new TaskyardError(
    'sandbox',
    `${engine} ${args[0]} failed: ${lastLines(stderr || stdout, 5) || shortMessage}`,
  );
}

/** For a command that prints one name or id a line. */
export async function listFromEngine(engine: Engine, args: string[]): Promise<string[]> {
  return (await runEngine(engine, args)).split('\n').filter(Boolean);
}

/** Undefined where there is no such thing. */
export async function inspect(
  engine: Engine,
  kind: 'image' | 'container' | 'volume',
  name: string,
  format: string,
) {
  const { failed, stdout } = await tryEngine(engine, [kind, 'inspect', '--format', format, '--', name]);
  return failed ? undefined : stdout;
}
