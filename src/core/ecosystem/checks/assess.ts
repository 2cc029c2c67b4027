import { ECOSYSTEMS } from '../ecosystems';
import { Project, type Source } from '../project';
import type { CiCommand } from './ci';
import { Coverage, significant } from './coverage';
import { KINDS, type Candidate, type CheckKind } from './rules';
import { inFolder } from './shell';
import { isCheck, problemOf, trace, type Step } from './trace';

/** A candidate, with what it turned out to run. */
export interface Assessed extends Candidate {
  folder: string;
  kind: CheckKind;
  /** For the repository's root. */
  line: string;
  steps: Step[];
  isInCi: boolean;
  /** A test command is kept without its program, as the failure then says what to install. */
  missing?: string;
}

export interface Evidence {
  hasCi: boolean;
  steps: Coverage<CiCommand>;
  scripts: Set<string>;
}

export function evidenceOf(ci: CiCommand[]): Evidence {
  const steps = new Coverage<CiCommand>();
  for (const command of ci) steps.add(command, command.steps.map(asCheck));
  const scripts = ci.flatMap((it) => it.scripts.map(({ file, name }) => `${file}\0${name}`));
  return { hasCi: ci.length > 0, steps, scripts: new Set(scripts) };
}

export function notInCi({ hasCi }: Evidence): string {
  return hasCi ? 'CI does not run it' : 'no CI file says that it counts';
}

/** Judges a candidate by itself. Undefined for one that does not even look like a check. */
export async function assess(
  source: Source,
  candidate: Candidate & { folder: string },
  evidence: Evidence,
): Promise<Assessed | undefined> {
  const { role, script, folder } = candidate;
  const isScriptInCi = evidence.scripts.has(`${script?.file}\0${script?.name}`);
  if (role === 'other' && !isScriptInCi && !candidate.kind) return undefined;
  const { command, steps, isToolInCi } = await withCiArguments(source, candidate, evidence);
  const checks = steps.filter(isCheck);
  const isInCi =
    isScriptInCi || isToolInCi || (checks.length > 0 && checks.every((it) => evidence.steps.find(it)));
  if (role === 'optional' && !isInCi && !candidate.isConfigured) return undefined;
  const reports = checks.some(({ tool }) => tool?.kind !== 'build');
  if (role === 'other' && !reports && !(candidate.kind && isInCi)) return undefined;

  const kinds = checks.map(({ tool }) => tool?.kind);
  const kind =
    candidate.kind ?? KINDS.findLast((it) => kinds.includes(it)) ?? (role === 'main' ? 'test' : 'lint');
  const missing = await missingProgram(source, command, folder, steps);
  const lacksEvidence = !isInCi && (role === 'other' || (role === 'optional' && evidence.hasCi));
  const leftOut =
    problemOf(steps) ??
    candidate.leftOut ??
    (reports ? undefined : candidate.doubt) ??
    (lacksEvidence ? notInCi(evidence) : undefined) ??
    (missing && (kind !== 'test' || role === 'variant') ? `${missing} is not installed` : undefined);
  return {
    ...candidate,
    command,
    line: inFolder(folder, command),
    kind,
    steps: significant(steps),
    isInCi,
    missing,
    leftOut,
  };
}

/** An optional tool runs as CI runs it, where that needs none of CI's variables. */
async function withCiArguments(
  source: Source,
  candidate: Candidate & { folder: string },
  evidence: Evidence,
) {
  const { command, folder } = candidate;
  const { steps } = await trace(source, command, folder);
  const own = candidate.role === 'optional' ? steps.find(isCheck) : undefined;
  const inCi = own && evidence.steps.find(own, { anyArguments: true })?.step;
  const isPlain = inCi && !/[$`{]| --(fix|write)\b/.test(inCi.text) && !inCi.wasRewriting;
  if (!isPlain || !candidate.withArguments) return { command, steps, isToolInCi: inCi !== undefined };
  const asInCi = candidate.withArguments([inCi.text.split(' ')[0], ...inCi.written.slice(1)].join(' '));
  return { command: asInCi, steps: (await trace(source, asInCi, folder)).steps, isToolInCi: true };
}

/** CI that runs a tool to fix files, and fails on the difference, holds a change to that tool too. */
function asCheck(step: Step): Step {
  return step.problem === 'rewrites' ? { ...step, problem: undefined, wasRewriting: true } : step;
}

/** The first program that is neither on PATH nor brought by the project's dependencies. */
async function missingProgram(source: Source, command: string, folder: string, steps: Step[]) {
  const project = new Project(source, folder);
  const [first = ''] = command.split(' ');
  const isRunner = ECOSYSTEMS.some(({ programs }) => programs.includes(first));
  if (isRunner && !(await isAvailable(first, project))) return first;
  // A script that installs something may well install its own tools.
  if (steps.some(({ text }) => /^(go|cargo|pip3?|uv tool|pipx|gem) install /.test(text))) return undefined;
  for (const { tool, words, launcher, folder: place, isConditional } of steps) {
    const program = tool?.program ?? words[0] ?? '';
    const downloads = /^(npx|bunx|uvx|pipx|go run|go tool|\w+ dlx|uv tool)|--with/.test(launcher);
    if (!tool?.kind || isConditional || downloads || /[/$]/.test(program)) continue;
    if (!(await isAvailable(program, new Project(source, place)))) return program;
  }
  return undefined;
}

async function isAvailable(program: string, project: Project): Promise<boolean> {
  if (await project.hasProgram(program)) return true;
  for (const { checks } of ECOSYSTEMS) if (await checks.provides?.(program, project)) return true;
  return false;
}
