import { assess, evidenceOf, type Assessed, type Evidence } from './checks/assess';
import { readCi, type CiCommand } from './checks/ci';
import { KINDS, REASONS, type Candidate } from './checks/rules';
import { byPriority, Selection, type LeftOut } from './checks/select';
import { inFolder } from './checks/shell';
import { isCheck } from './checks/trace';
import { ECOSYSTEMS, findProjects, type Found } from './ecosystems';
import { Project, type Source } from './project';

export interface Detection {
  /** Shell commands, for the repository's root. */
  checks: string[];
  /** What looks like a check and is none, as in `{ command: 'npm run format', reason: 'it rewrites files' }`. */
  leftOut: LeftOut[];
}

export const MAX_CHECKS = 20;
/** Projects with checks of their own. The members of a workspace do not count. */
const MAX_PROJECTS = 100;

const SAMPLE_FOLDER =
  /(?:^|\/)[._]?(examples?|samples?|demos?|docs?|templates?|playgrounds?|bench(?:es|marks?)?|fuzz)(?:\/|$)/i;

type Placed = Candidate & { folder: string };

/** The commands that the repository's own files say a change must pass, the cheap ones first. It starts no program. */
export async function detectChecks(source: Source): Promise<Detection> {
  const ci = await readCi(source);
  const evidence = evidenceOf(ci);
  const { candidates, unread } = await gatherCandidates(source);
  const selection = new Selection(evidence);
  await select(source, candidates, selection, evidence);

  // Over the limit, outer folders are kept before inner ones, and tests before the rest.
  const depth = ({ folder }: Assessed) => (folder ? folder.split('/').length : 0);
  const cost = ({ kind }: Assessed) => KINDS.indexOf(kind);
  const ranked = selection.chosen.toSorted(
    (one, other) => depth(one) - depth(other) || cost(other) - cost(one),
  );
  const overLimit = ranked.splice(MAX_CHECKS);
  const checks = ranked.sort((one, other) => cost(one) - cost(other)).map(({ line }) => line);
  const leftOut = [
    ...selection.leftOut,
    ...overLimit.map(({ line }) => ({
      command: line,
      reason: `it is over the limit of ${MAX_CHECKS} checks`,
    })),
    ...unread,
    ...onlyInCi(ci, selection),
  ];
  const listed = new Set(checks);
  return { checks, leftOut: leftOut.filter(({ command }) => !listed.has(command) && listed.add(command)) };
}

async function gatherCandidates(source: Source): Promise<{ candidates: Placed[]; unread: LeftOut[] }> {
  const projects = withLooseTests(source, findProjects(source));
  const isSample = ({ project }: Found) => Number(SAMPLE_FOLDER.test(project.folder));
  const groups: Placed[][] = [];
  for (const { ecosystem, project } of projects.sort((one, other) => isSample(one) - isSample(other))) {
    const found = await ecosystem.checks.candidates(project);
    if (found.length === 0) continue;
    if (groups.length === MAX_PROJECTS) {
      const command = inFolder(project.folder, found[0]?.command ?? '');
      const reason = `only the first ${MAX_PROJECTS} projects are read, so this one and those after it are not`;
      return { candidates: groups.flat(), unread: [{ command, reason }] };
    }
    groups.push(found.map((it) => ({ folder: project.folder, ...it })));
  }
  return { candidates: groups.flat(), unread: [] };
}

/** A repository can have tests and no manifest, as a few Python files with `unittest` do. */
function withLooseTests(source: Source, projects: Found[]): Found[] {
  const loose = ECOSYSTEMS.filter(
    (ecosystem) =>
      ecosystem.checks.needsNoManifest &&
      !projects.some((it) => it.ecosystem === ecosystem && it.project.folder === ''),
  );
  return [...projects, ...loose.map((ecosystem) => ({ ecosystem, project: new Project(source) }))];
}

async function select(source: Source, candidates: Placed[], selection: Selection, evidence: Evidence) {
  const assessed: Assessed[] = [];
  for (const candidate of candidates) {
    const it = await assess(source, candidate, evidence);
    const sample = SAMPLE_FOLDER.exec(candidate.folder)?.[1];
    if (it && !sample) assessed.push(it);
    else if (it && (it.role === 'main' || it.role === 'standard'))
      assessed.push({ ...it, alternatives: [], leftOut: `it is in the folder "${sample}"` });
  }
  for (const candidate of assessed.sort(byPriority)) {
    if (!selection.consider(candidate)) continue;
    const alternatives = (candidate.alternatives ?? []).map((it) => ({ folder: candidate.folder, ...it }));
    const [next] = alternatives.splice(MAX_PROJECTS);
    await select(source, alternatives, selection, evidence);
    const reason = `only the first ${MAX_PROJECTS} members are read, so this one and those after it are not`;
    if (next) selection.leftOut.push({ command: inFolder(next.folder, next.command), reason });
  }
}

/** The checks that CI runs and that no detected command accounts for. */
function onlyInCi(ci: CiCommand[], { coverage, considered }: Selection): LeftOut[] {
  return ci.flatMap(({ file, steps }) =>
    steps.flatMap((step) => {
      if (!isCheck(step) || step.tool?.kind === 'build' || considered.find(step)) return [];
      const similar = coverage.find(step, { anyArguments: true })?.owner.line;
      const reason = similar
        ? `${file} runs it, and \`${similar}\` runs the same tool with other arguments`
        : step.problem
          ? REASONS[step.problem]
          : `only ${file} runs it`;
      return { command: inFolder(step.folder, step.launcher + step.written.join(' ')), reason };
    }),
  );
}
