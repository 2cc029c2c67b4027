import { resolve } from '../checks/shell';
import type { Project, Source } from '../project';

export interface Makefile {
  /** With the variables that the file sets filled in. */
  rules: Map<string, Rule>;
  defaultGoal: string;
  /** Itself and those that it includes, from the repository's root. */
  files: string[];
}

interface Rule {
  prerequisites: string[];
  recipe: string[];
}

const ASSIGNMENT = /^(?:(?:export|override) +)?([\w.-]+)\s*([:?+!]*)=\s*(.*)/;
const RULE = /^([^\s#:=](?:\\:|[^#:=])*)::?(?![:=])([^;#]*)(?:;(.*))?/;
/** Ends variables that refer to themselves, or that double at each level. */
const MAX_EXPANSION_DEPTH = 5;
const MAX_VALUE_LENGTH = 2000;

const known = new WeakMap<Source, Map<string, Promise<Makefile>>>();

/** Reads rules and variables without running make, which could run any `$(shell ...)`. */
export function readMakefile(project: Project, name: string): Promise<Makefile> {
  const ofSource = known.get(project.source) ?? new Map<string, Promise<Makefile>>();
  known.set(project.source, ofSource);
  const key = `${project.folder}\0${name}`;
  const makefile = ofSource.get(key) ?? load(project, name);
  ofSource.set(key, makefile);
  return makefile;
}

async function load({ source, folder }: Project, name: string): Promise<Makefile> {
  const files = new Set([resolve(folder, name)]);
  const lines: string[] = [];
  for (const file of files) {
    const text = (await source.read(file)).replace(/\\\n\s*/g, ' ');
    lines.push(text);
    for (const [, names = ''] of text.matchAll(/^[-s]?include +([^$#\n]+)$/gm))
      for (const it of names.trim().split(/\s+/)) files.add(resolve(folder, it));
  }
  return { ...parse(lines.join('\n')), files: [...files] };
}

function parse(text: string): Omit<Makefile, 'files'> {
  const variables = new Map([
    ['MAKE', 'make'],
    ['CURDIR', '.'],
    ['CC', 'cc'],
    ['RM', 'rm -f'],
  ]);
  const written: { targets: string; prerequisites: string; recipe: string[] }[] = [];
  const withoutDefines = text.replace(
    /^define +([\w.-]+).*\n([^]*?)^endef/gm,
    (_all, name: string, body: string) => {
      variables.set(name, body.replace(/^\s*[@+-]+/gm, ''));
      return '';
    },
  );
  for (const line of withoutDefines.split('\n')) {
    if (line.startsWith('\t')) {
      written.at(-1)?.recipe.push(line);
      continue;
    }
    const [, name, operator, value = ''] = ASSIGNMENT.exec(line.trim()) ?? [];
    const [, targets, prerequisites = '', recipe] = RULE.exec(line) ?? [];
    if (name) {
      const old = variables.get(name);
      // Of the branches of a condition, the first stands for all.
      variables.set(name, operator === '+' ? `${old ?? ''} ${value}` : (old ?? value.replace(/\s+#.*/, '')));
    } else if (targets && !prerequisites.includes('='))
      written.push({ targets, prerequisites, recipe: recipe ? [recipe] : [] });
  }

  const rules = new Map<string, Rule>();
  const wordsOf = (list: string) =>
    expand(list, variables)
      .replaceAll('\\:', ':')
      .split(/[\s|]+/)
      .filter(Boolean);
  for (const { targets, prerequisites, recipe } of written) {
    for (const target of wordsOf(targets)) {
      const rule = rules.get(target) ?? { prerequisites: [], recipe: [] };
      rule.prerequisites.push(...wordsOf(prerequisites));
      rule.recipe.push(...recipe.map((line) => toShell(expand(line, variables), target)));
      rules.set(target, rule);
    }
  }
  const first = [...rules.keys()].find((it) => !/^\.|%/.test(it));
  return { rules, defaultGoal: variables.get('.DEFAULT_GOAL') ?? first ?? '' };
}

function expand(text: string, variables: Map<string, string>, depth = 0): string {
  return text.replace(/\$\$|\$[({]([\w.-]+)[)}]/g, (all, name?: string) => {
    if (!name) return all;
    const value = depth < MAX_EXPANSION_DEPTH ? (variables.get(name) ?? '') : '';
    return expand(value.slice(0, MAX_VALUE_LENGTH), variables, depth + 1).slice(0, MAX_VALUE_LENGTH);
  });
}

/** What is left of make's functions becomes a shell variable, which stands for an unknown value. */
function toShell(line: string, target: string): string {
  return line
    .replace(/^[\s@+-]+/, '')
    .replace(
      /\$\$|\$@|\$\(shell |\$\((?:[^()]|\([^()]*\))*\)/g,
      (it) => ({ $$: '$', '$@': target, '$(shell ': '$(' })[it] ?? '$VALUE',
    );
}
