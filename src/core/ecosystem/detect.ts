import path from 'node:path';
import { exists, readSlice } from '../store/files';
import { scriptsOf } from '../verdict/definitions';
import type { Source } from './project';

export interface Detection {
  /** Shell commands, for the repository's root. */
  checks: string[];
  /** What looks like a check and is none, as in `{ command: 'npm run format', reason: 'it only rewrites files' }`. */
  leftOut: { command: string; reason: string }[];
}

/** The commands that a project's own files suggest: its linter, then the first kind of tests that it has. */
export async function detectChecks({ root }: Source): Promise<Detection> {
  const has = (name: string) => exists(path.join(root, name));
  const read = async (name: string) =>
    new TextDecoder().decode((await readSlice(path.join(root, name), 0, 4 * 1024 * 1024)).bytes);
  const makefile = (await Promise.all(['GNUmakefile', 'makefile', 'Makefile'].map(read))).find(Boolean);
  const targets = makeTargets(makefile ?? '');
  const scripts = scriptsOf(await read('package.json'));

  // An editor starts with no virtualenv activated.
  const pytest = (await has('.venv/bin/pytest'))
    ? '.venv/bin/pytest'
    : (await has('venv/bin/pytest'))
      ? 'venv/bin/pytest'
      : 'pytest';

  const tests: [boolean, string][] = [
    [targets.has('check'), 'make check'],
    [targets.has('test'), 'make test'],
    [await has('go.mod'), 'go test ./... -count=1'],
    // `npm init` writes a test script that only fails.
    [Boolean(scripts.test?.trim()) && !scripts.test?.includes('no test specified'), 'npm test'],
    [await has('pyproject.toml'), (await has('uv.lock')) ? 'uv run pytest -q' : `${pytest} -q`],
    [await has('Cargo.toml'), 'cargo test'],
  ];
  const linters: [boolean, string][] = [
    [targets.has('lint'), 'make lint'],
    [Boolean(scripts.lint?.trim()), 'npm run lint'],
  ];
  return {
    checks: [linters, tests].flatMap((rows) => rows.find(([applies]) => applies)?.[1] ?? []),
    leftOut: [],
  };
}

function makeTargets(makefile: string): Set<string> {
  const rules = [...makefile.matchAll(/^([^\s#:=][^#:=\n]*)::?(?![:=])/gm)];
  return new Set(rules.flatMap(([, names = '']) => names.trim().split(/\s+/)));
}
