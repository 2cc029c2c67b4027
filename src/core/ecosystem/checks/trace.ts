import path from 'node:path';
import { ECOSYSTEMS } from '../ecosystems';
import { Project, type Source } from '../project';
import { REASONS, type Script, type Tool } from './rules';
import { parseCommands, resolve, type Command } from './shell';

/** A command that calls no script of the repository. */
export interface Step extends Command {
  /** Its words, with the program by its name only. */
  text: string;
  tool?: Tool;
  problem?: keyof typeof REASONS;
  /** What started it, such as `npx`. */
  launcher: string;
  /** For a step of CI: whether it fixes what it finds, so that its arguments are not those of a check. */
  wasRewriting?: boolean;
}

/** All that a command runs, through the scripts that it calls. */
export interface Trace {
  steps: Step[];
  scripts: Script[];
}

const WRAPPER =
  /^(\w+=\S* |(env|exec|time|nice|xargs|xvfb-run|sudo)( -\S+)* |timeout( -\S+)* \S+ |(mise (exec|x)|nix develop) .*?(--|-c|--command) )/;

/** Commands of no ecosystem. */
const COMMON_TOOLS: Tool[] = [
  {
    name: 'git diff',
    pattern: /^git (diff\S* .*--(exit-code|quiet|check)|status .*(--porcelain|-s))/,
    kind: 'lint',
  },
  { name: 'shellcheck', kind: 'lint' },
  { name: 'shfmt', kind: 'format', problems: { rewrites: / -\w*w/ } },
  { name: 'clang-format', kind: 'format', problems: { rewrites: /^(?!.* --dry-run).* -i\b/ } },
  {
    name: 'linter',
    pattern: /^(actionlint|yamllint|codespell|typos|hadolint|cppcheck|clang-tidy)\b/,
    kind: 'lint',
  },
  { name: 'bats', kind: 'test' },
  { name: 'sed', problems: { rewrites: / -i/ } },
  {
    name: 'deployment',
    pattern:
      /^(git push|(docker|podman) push|gh release|kubectl (apply|rollout)|helm (install|upgrade)|(terraform|tofu) apply|aws |gcloud |scp |ssh |rsync .*\S:|(vercel|netlify|firebase|wrangler|fly|flyctl|serverless|sls|cdk) (deploy|publish|--prod)|codecov|coveralls|(\S*[-_])?(deploy|publish)(\.\w+)?( |$))/,
    problems: { publishes: true },
  },
  {
    name: 'container',
    pattern: /^(docker|docker-compose|podman|kind|minikube|vagrant)( |$)/,
    problems: { service: true },
  },
  {
    name: 'watcher',
    pattern: /^(watch|watchexec|entr|fswatch|inotifywait|tail -f)( |$)/,
    problems: { watches: true },
  },
];

const WATCH_OPTION = / --watch(All)?(=true)?(?! false)( |$)/;
/** Ends a chain of scripts that pass ever new arguments to each other. */
const MAX_DEPTH = 20;

export async function trace(source: Source, script: string, folder = ''): Promise<Trace> {
  const found: Trace = { steps: [], scripts: [] };
  const seen = new Set<string>();
  async function follow(lines: string[], start: string, isConditional: boolean, depth: number, parent = '') {
    for (const written of lines.flatMap((line) => parseCommands(line, start))) {
      const step = toStep({ ...written, isConditional: isConditional || written.isConditional });
      const scripts = await scriptsOf(step, new Project(source, step.folder));
      // A script that names its own call, as tox's does, makes that call a step.
      const isOwnCall = step.tool && scripts?.some((it) => keyOf(it) === parent);
      if (!scripts || isOwnCall) found.steps.push(step);
      for (const next of depth < MAX_DEPTH ? (scripts ?? []) : []) {
        if (seen.has(keyOf(next))) continue;
        seen.add(keyOf(next));
        found.scripts.push(next);
        await follow(next.lines, next.folder, step.isConditional, depth + 1, keyOf(next));
      }
    }
  }
  await follow([script], folder, false, 0);
  return found;
}

/** Whether a step reports on the code. */
export function isCheck({ tool, problem }: Step): boolean {
  return tool?.kind !== undefined && problem !== 'rewrites';
}

/** Why the steps cannot be a check. One that rewrites files is harmless beside one that checks them. */
export function problemOf(steps: Step[]): string | undefined {
  // A condition is most often an option that a check does not give, but publishing is never worth the risk.
  const problems = steps.flatMap((step) =>
    step.problem && (!step.isConditional || step.problem === 'publishes') ? step.problem : [],
  );
  const problem = problems.find((it) => it !== 'rewrites');
  if (problem) return REASONS[problem];
  const mayCheck = (step: Step) => isCheck(step) || (!step.tool && !isTrivial(step));
  return problems.length > 0 && !steps.some(mayCheck) ? REASONS.rewrites : undefined;
}

/** Whether a step only prints or prepares. */
export function isTrivial({ text }: Step): boolean {
  return /^(echo|printf|true|:|exit|set|export|mkdir|rm|rimraf|cp|mv|touch|cat|tee|find|pwd|dirname|which|command -v|source|\.|for|case|git ls-files|go (env|list))( |$)/.test(
    text,
  );
}

function keyOf({ file, name, folder, lines }: Script): string {
  return [file, name, folder, ...lines].join('\0');
}

function toStep(command: Command): Step {
  const launchers = [WRAPPER, ...ECOSYSTEMS.flatMap(({ checks }) => checks.launcher ?? [])];
  let { words, written } = command;
  let launcher = '';
  for (;;) {
    const line = textOf(words.map((word) => word.replace(/\s/g, '_')));
    const prefix = launchers.map((pattern) => pattern.exec(line)?.[0]).find(Boolean);
    if (!prefix) break;
    if (!WRAPPER.test(line)) launcher += prefix;
    const count = prefix.trim().split(' ').length;
    [words, written] = [words.slice(count), written.slice(count)];
  }
  const text = textOf(words);
  const tools = [...ECOSYSTEMS.flatMap(({ checks }) => checks.tools ?? []), ...COMMON_TOOLS];
  const tool = tools.find(({ name, pattern }) => pattern?.test(text) ?? `${text} `.startsWith(`${name} `));
  const step = { ...command, words, written, text, tool, launcher };
  const problems = Object.entries(tool?.problems ?? {}) as [keyof typeof REASONS, RegExp | true][];
  const problem = problems.find(([, when]) => when === true || when.test(text))?.[0];
  return { ...step, problem: WATCH_OPTION.test(text) && !isTrivial(step) ? 'watches' : problem };
}

function textOf([program = '', ...rest]: string[]): string {
  return [path.posix.basename(program.replace(/(?<=.)@[^/]*$|\/v\d+@.*$/, '')), ...rest].join(' ');
}

async function scriptsOf(step: Step, project: Project): Promise<Script[] | undefined> {
  const command = { ...step, words: [step.text.split(' ')[0] ?? '', ...step.words.slice(1)] };
  for (const { checks } of ECOSYSTEMS) {
    const scripts = await checks.scripts?.(command, project);
    if (scripts) return scripts;
  }
  return step.tool ? undefined : shellScript(step, project);
}

async function shellScript({ words, folder }: Step, { source }: Project): Promise<Script[] | undefined> {
  const isShell = /^(\S*\/)?(ba|z|da)?sh$/.test(words[0] ?? '');
  const name = (isShell ? words.slice(1).find((word) => !word.startsWith('-')) : words[0]) ?? '';
  if (isShell && words.some((word) => /^-\w*c$/.test(word)))
    return [{ file: '', name: '', folder, lines: [name] }];
  const file = resolve(folder, name);
  if ((!isShell && !name.includes('/')) || !new Project(source).has(file)) return undefined;
  const text = await source.read(file);
  if (!isShell && !file.endsWith('.sh') && !/^#!.*\b(ba|z|da)?sh\b/.test(text)) return undefined;
  // What a script does can depend on its arguments, so the call is a step too.
  return [
    {
      file,
      name: '',
      folder,
      lines: [text, ['run-script', file, ...words.slice(isShell ? 2 : 1)].join(' ')],
    },
  ];
}
