import path from 'node:path';
import * as z from 'zod';
import type { Repository } from '../git/repository';
import { readBlob, type FileChange, type Step } from '../git/trees';
import { tryJson } from '../json';

interface DefinitionEdit {
  path: string;
  /** What changed, as the subject of a sentence. */
  what: string;
}

/** Files whose whole job is to say what the checks run, or where. */
const DEFINING_FILE = new RegExp(
  [
    String.raw`^\.agents/taskyard\.json$`,
    String.raw`^\.devcontainer(/|\.json$)`,
    String.raw`(^|/)(jest|vitest|playwright|cypress|ava|eslint)\.(config|workspace)\.\w+$`,
    String.raw`(^|/)\.(mocharc|eslintrc|golangci|c8rc|nycrc)(\.\w+)?$`,
    String.raw`(^|/)(\.eslintignore|\.npmrc|\.rspec|\.?pytest\.ini|tox\.ini|noxfile\.py|conftest\.py|\.?ruff\.toml|\.flake8)$`,
    String.raw`(^|/)(tsconfig\.json|phpunit\.xml(\.dist)?|\.cargo/config(\.toml)?|\.config/nextest\.toml)$`,
  ].join('|'),
);
const MAKEFILE = /(^|\/)((GNUm|[Mm])akefile|[^/]+\.mk)$/;
const MANIFEST_KEYS = ['jest', 'mocha', 'ava', 'eslintConfig', 'workspaces'];
const TEST_SECTION = /^\[+(tool[.:](pytest|ruff|mypy|coverage|tox)|flake8|test\]|lints)/;

/** The changes to how `checks` are defined. Edits to tests are another matter, which `isTest` keeps out. */
export async function definitionEdits(
  repository: Repository,
  step: Step,
  changes: FileChange[],
  checks: string[],
  isTest: (file: string) => boolean,
): Promise<DefinitionEdit[]> {
  const read = async (revision: string, file: string) =>
    new TextDecoder().decode(await readBlob(repository, revision, file));
  const scripts = scriptsOf(await read(step.from, 'package.json'));
  const used = usedScripts(checks, scripts);
  const usesMake = [...checks, ...used.map((name) => scripts[name] ?? '')].some((line) =>
    /\bg?make\b/.test(line),
  );
  const makefile = usesMake ? await read(step.from, 'Makefile') : '';
  const named = programsOf([
    ...checks,
    ...used.map((name) => scripts[name] ?? ''),
    ...shellScriptsOf(makefile),
  ]);

  const edits: DefinitionEdit[] = [];
  for (const { oldPath: file, path: newPath, status } of changes) {
    const isProgram =
      named.has(file) && status !== 'added' && (/\.(ba)?sh$|^[^.]+$/.test(file) || !isTest(file));
    if (
      [file, newPath].some((it) => DEFINING_FILE.test(it) || (usesMake && MAKEFILE.test(it))) ||
      isProgram
    ) {
      edits.push({ path: newPath, what: newPath });
    } else if (
      /(^|\/)(package\.json|pyproject\.toml|Cargo\.toml|setup\.cfg)$/.test(file) &&
      status !== 'added'
    ) {
      const parts = changedParts(file, await read(step.from, file), await read(step.to, file), used);
      edits.push(...parts.map((part) => ({ path: file, what: `${part} in ${file}` })));
    }
  }
  return edits;
}

/** The scripts of a package.json; none if it cannot be read. */
export function scriptsOf(json: string): Record<string, string> {
  const entries = Object.entries(manifestOf(json).scripts ?? {});
  return Object.fromEntries(
    entries.filter((entry): entry is [string, string] => typeof entry[1] === 'string'),
  );
}

function manifestOf(json: string): Record<string, unknown> {
  return tryJson(json, z.looseObject({})) ?? {};
}

/** The scripts that the checks run, directly or through one another, with their `pre` and `post` scripts. */
function usedScripts(checks: string[], scripts: Record<string, string>): string[] {
  const used = new Set(
    checks.flatMap((check) => check.split(/[^\w:.-]+/)).filter((word) => Object.hasOwn(scripts, word)),
  );
  for (const name of used) {
    if (!Object.hasOwn(scripts, name)) continue;
    const called = (scripts[name] ?? '').split(/[^\w:.-]+/).filter((word) => Object.hasOwn(scripts, word));
    for (const next of [...called, `pre${name}`, `post${name}`]) used.add(next);
  }
  return [...used];
}

/** A manifest also lists dependencies, which a task may well change. */
function changedParts(file: string, before: string, after: string, used: string[]): string[] {
  if (!file.endsWith('.json'))
    return testSections(before) === testSections(after) ? [] : ['the test or lint settings'];
  const [old, now] = [before, after].map((json) => ({
    manifest: manifestOf(json),
    scripts: scriptsOf(json),
  }));
  const differs = (key: string) => JSON.stringify(old?.manifest[key]) !== JSON.stringify(now?.manifest[key]);
  return [
    ...used.filter((name) => old?.scripts[name] !== now?.scripts[name]).map((name) => `the script "${name}"`),
    ...MANIFEST_KEYS.filter(differs).map((key) => `"${key}"`),
  ];
}

function testSections(text: string): string {
  const sections = text.split(/^(?=\[)/m);
  return sections
    .filter((section) => TEST_SECTION.test(section) || /^(autotests|test|doctest) *=/m.test(section))
    .join('')
    .trim();
}

/** Only these: the sources that a Makefile names are what a task is meant to change. */
function shellScriptsOf(makefile: string): string[] {
  return makefile.match(/[\w./-]+\.(ba)?sh\b/g) ?? [];
}

/** The files that commands run as programs: a first word, or what an interpreter is given. */
function programsOf(commands: string[]): Set<string> {
  const program = /(?<=^|[;&|(]\s?|\b(?:(?:ba|z|da)?sh|node|tsx|python3?|ruby|perl)\s)["']?([\w./-]+)/g;
  return new Set(
    commands.flatMap((command) =>
      [...command.matchAll(program)].map(([, word = '']) => path.posix.normalize(word)),
    ),
  );
}
