import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { join } from 'shlex';
import { ROOT } from '../support/world';

/** Stands in for a vendor's CLI: says how it was called, and does its prompt as a script. */
const FAKE_AGENT = '#!/bin/sh\necho "$(basename "$0") $*" >&2\nexec sh -c "$(cat)"\n';

/** Puts the shipped script into the folder `kit`, and `taskyard` and the named agents on PATH. */
export function withRunner(world, agents = ['claude']) {
  world.write('../bin/taskyard', `#!/bin/sh\nexec ${join(world.cli)} "$@"\n`, 0o755);
  for (const name of agents) world.write(`../bin/${name}`, FAKE_AGENT, 0o755);
  const script = world.write('../kit/run-agent.sh', fs.readFileSync(`${ROOT}/media/run-agent.sh`), 0o755);
  const runs = path.join(world.dir, 'kit/runs');
  let prompts = 0;
  const call = (args, env = {}) => launch(world, script, args, env);
  /** Has `agent` do `commands` in the world's project. */
  const work = (commands, env = {}, agent = agents[0]) =>
    call([agent, world.repo, world.write(`../prompts/${++prompts}.md`, commands)], env);
  return { world, script, runs, call, work };
}

/** Starts a command. `started` gives its KEY=value lines once it has printed PID. */
export function launch(world, program, args, env = {}) {
  const child = spawn(program, args, {
    cwd: world.dir,
    env: { ...world.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
    ...world.user,
  });
  const seen = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].on('data', (chunk) => (seen[name] += chunk));
  const done = once(child, 'close').then(([code]) => ({ code, ...seen, ...fieldsOf(seen.stdout) }));
  const printed = new Promise((resolve) => {
    child.stdout.on('data', () => /^PID=\d+\n/m.test(seen.stdout) && resolve(fieldsOf(seen.stdout)));
  });
  return { child, seen, done, started: Promise.race([printed, done]) };
}

export function fieldsOf(text) {
  return Object.fromEntries([...text.matchAll(/^([A-Z_]+)=(.*)$/gm)].map(([, key, value]) => [key, value]));
}
