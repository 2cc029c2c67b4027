import { homedir } from 'node:os';
import path from 'node:path';
import { execa } from 'execa';
import { hostEnvironment, passedVariables } from '../process/host';
import { listFolder, readSlice } from '../store/files';
import { hostsIn } from './hosts';

// Only the user's own settings count. A repository's .npmrc, which an agent can write, opens nothing.

const VARIABLES = [
  /^npm_config_(@.*:)?registry$/i,
  /^YARN_(NPM_)?REGISTRY(_SERVER)?$/i,
  /^COREPACK_NPM_REGISTRY$/i,
  /^(PIP|UV)_(EXTRA_|DEFAULT_)?INDEX(_URL)?$/i,
  /^GOPROXY$/i,
  /^CARGO_REGISTRIES_\w+_INDEX$/i,
];

/** Settings files below the home folder, each with the variable that says the same as one of its lines. */
const SETTINGS: [files: string[], line: RegExp, variable: (key: string) => string][] = [
  [['.npmrc'], /^\s*((?:@[\w.-]+:)?registry)\s*=\s*"?([^\s"]+)/gm, (key) => `npm_config_${key}`],
  [['.yarnrc.yml'], /^(npmRegistryServer):\s*["']?([^\s"']+)/gm, () => 'YARN_NPM_REGISTRY_SERVER'],
  [['.config/go/env'], /^(GOPROXY)=(\S+)/gm, String],
  [
    ['.pip/pip.conf', '.config/pip/pip.conf'],
    /^((?:extra-)?index-url)\s*=\s*(\S+)/gm,
    (key) => `PIP_${key.toUpperCase().replaceAll('-', '_')}`,
  ],
];

/** Each prints where its package manager downloads from, also where that is its built-in default. */
const QUESTIONS = [
  ['npm', 'config', 'get', 'registry'],
  ['yarn', 'config', 'get', 'registry'],
  ['pip3', 'config', 'list'],
  ['go', 'env', 'GOPROXY'],
  ['gem', 'sources'],
];

/** Variables that point a sandbox's package managers at the user's registries. They hold no credentials. */
export async function registrySettings(): Promise<Record<string, string>> {
  const settings: Record<string, string> = {};
  for (const [files, line, variable] of SETTINGS) {
    const text = (await Promise.all(files.map(readBelowHome))).join('\n');
    for (const [, key = '', value = ''] of text.matchAll(line)) settings[variable(key)] = value;
  }
  const all = Object.entries({ ...settings, ...passedVariables(VARIABLES) });
  return Object.fromEntries(all.map(([name, value]) => [name, value.replace(/\/\/[^/\s]*@/g, '//')]));
}

let asked: Promise<string[]> | undefined;

/** Slow, so it is asked once, and only about a host that nothing else allows. */
export function defaultRegistries(): Promise<string[]> {
  return (asked ??= Promise.all([...QUESTIONS.map(ask), pipDefault(), cargoRegistries()]).then((answers) =>
    hostsIn(answers.join('\n')),
  ));
}

async function ask([program = '', ...args]: string[]): Promise<string> {
  const env = {
    ...hostEnvironment(),
    COREPACK_ENABLE_NETWORK: '0',
    npm_config_update_notifier: 'false',
    COLUMNS: '500',
  };
  const options = {
    cwd: homedir(),
    env,
    extendEnv: false,
    stdin: 'ignore',
    reject: false,
    timeout: 20_000,
  } as const;
  return (await execa(program, args, options)).stdout ?? '';
}

async function pipDefault(): Promise<string> {
  return (
    /--index-url <url>.*?\(default\s+([^)]+)\)/s.exec(await ask(['pip3', 'install', '--help']))?.[1] ?? ''
  );
}

/** cargo has no command for this, but keeps a folder for each index that it has used, named after its host. */
async function cargoRegistries(): Promise<string> {
  const folder = path.resolve(homedir(), process.env.CARGO_HOME || '.cargo', 'registry/index');
  const indexes = await listFolder(folder);
  const sparse = await Promise.all(
    indexes.map((name) => readBelowHome(path.join(folder, name, 'config.json'))),
  );
  const hosts = indexes.flatMap((name, index) =>
    sparse[index] ? `https://${name.replace(/-[\da-f]+$/, '')}` : [],
  );
  // Not "api", which publishes.
  return [...hosts, ...sparse.map((json) => /"dl"\s*:\s*"[^"]+/.exec(json)?.[0] ?? '')].join('\n');
}

async function readBelowHome(file: string): Promise<string> {
  return new TextDecoder().decode((await readSlice(path.resolve(homedir(), file), 0, 1024 * 1024)).bytes);
}
