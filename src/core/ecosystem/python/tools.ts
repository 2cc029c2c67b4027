import path from 'node:path';
import type { Script, Tool } from '../checks/rules';
import { optionValues, type Command } from '../checks/shell';
import type { Project } from '../project';

export const LAUNCHER =
  /^((uv run|uvx|uv tool run|(poetry|pipenv|pdm|pipx) run)( (--(with|group|only-group|extra|python|package|from|resolution)|-p) \S+| -\S+)* |(python[\d.]*|coverage run)( (-W|-X|--source|--rcfile) \S+| -[^m\s]\S*)* -m )/;

const UNLESS_CHECKING = { rewrites: /^(?!.* (--check|--check-only|--diff|-c)( |$))/ };

export const TOOLS: Tool[] = [
  {
    name: 'pytest',
    pattern: /^py\.?test( |$)/,
    kind: 'test',
    problems: { watches: / (-f|--looponfail)( |$)/, rewrites: / --snapshot-update/ },
  },
  { name: 'unittest', kind: 'test', program: 'python3' },
  {
    name: 'manage.py test',
    pattern: /^(python[\d.]* )?(\S*\/)?manage\.py test/,
    kind: 'test',
    program: 'python3',
  },
  { name: 'ruff format', kind: 'format', isRecursive: true, problems: UNLESS_CHECKING },
  {
    name: 'ruff',
    kind: 'lint',
    isRecursive: true,
    problems: { rewrites: /^(?!.* --exit-non-zero-on-fix).* --fix/ },
  },
  ...['black', 'isort'].map((name): Tool => ({
    name,
    kind: 'format',
    isRecursive: true,
    problems: UNLESS_CHECKING,
  })),
  ...['flake8', 'pylint', 'bandit', 'pre-commit'].map((name): Tool => ({ name, kind: 'lint' })),
  ...['mypy', 'pyright', 'basedpyright', 'ty', 'pyrefly'].map((name): Tool => ({ name, kind: 'types' })),
  ...['tox', 'nox', 'hatch test'].map((name): Tool => ({ name, kind: 'test' })),
  { name: 'formatter', pattern: /^(autopep8|autoflake|yapf|pyupgrade) /, problems: UNLESS_CHECKING },
  {
    name: 'watcher',
    pattern: /^(ptw|pytest-watch(er)?|watchmedo|sphinx-autobuild|mkdocs serve)( |$)/,
    problems: { watches: true },
  },
  {
    name: 'publishing',
    pattern: /^(twine upload|(uv|poetry|hatch|flit|pdm) publish|mkdocs gh-deploy)/,
    problems: { publishes: true },
  },
];

const HOOKS: Record<string, string> = {
  ruff: 'ruff check .',
  'ruff-check': 'ruff check .',
  'ruff-format': 'ruff format --check .',
  black: 'black --check .',
  isort: 'isort --check-only .',
  flake8: 'flake8',
};

/** What tox and pre-commit run. Both are steps themselves too, as they run it in environments of their own. */
export async function scripts({ words, folder }: Command, project: Project): Promise<Script[] | undefined> {
  const script = (file: string, lines: string[]) =>
    lines.length > 0
      ? [
          {
            file: path.posix.join(folder, file),
            name: words.join(' '),
            folder,
            lines: [...lines, words.join(' ')],
          },
        ]
      : undefined;
  if (words[0] === 'tox')
    return script('tox.ini', toxCommands(await project.read('tox.ini'), optionValues(words, /^-e$/)));
  if (!/^(pre-commit|prek)$/.test(words[0] ?? '') || words[1] !== 'run') return undefined;
  const ids = [...(await project.read('.pre-commit-config.yaml')).matchAll(/^[\s-]*id: *['"]?([\w-]+)/gm)];
  return script(
    '.pre-commit-config.yaml',
    ids.flatMap(([, id = '']) => (Object.hasOwn(HOOKS, id) && HOOKS[id]) || []),
  );
}

function toxCommands(ini: string, chosen: string[]): string[] {
  const valueOf = (section: string, key: string) =>
    new RegExp(String.raw`^${key} *=(.*(?:\n[ \t].*)*)`, 'm').exec(section)?.[1] ?? '';
  const isKnown = chosen.length > 0 && !chosen.join().includes('$');
  const names: string[] = (isKnown ? chosen.join() : valueOf(ini, 'env_?list')).match(/[\w.-]+/g) ?? [];
  return ini.split(/^(?=\[)/m).flatMap((section) => {
    const [header, name] = /^\[testenv(?::(.*))?\]/.exec(section) ?? [];
    const applies = name
      ? names.includes(name)
      : header && (!isKnown || names.some((it) => !ini.includes(`[testenv:${it}]`)));
    return applies ? valueOf(section, 'commands').replace(/\{posargs:?([^{}]*)\}/g, '$1') : [];
  });
}
