/** Files, and what detection should make of them. */
export interface Sample {
  files: Record<string, string>;
  checks: string[];
  /** All that is left out, each with a pattern for its reason. */
  leftOut?: Record<string, RegExp>;
  /** Files on disk that git ignores. `{root}` in them is the checkout's path. */
  ignored?: Record<string, string>;
  /** Programs that are not on PATH. */
  without?: string[];
  isInContainer?: boolean;
}

export type Samples = Record<string, Sample>;

export function manifest(scripts: Record<string, string>, rest = {}): string {
  const tools = ['eslint', 'prettier', 'typescript', 'jest', 'vitest', 'mocha'];
  return JSON.stringify(
    { scripts, devDependencies: Object.fromEntries(tools.map((it) => [it, '1'])), ...rest },
    null,
    2,
  );
}

/** A GitHub workflow with one job, which runs these commands. */
export function workflow(...commands: string[]): Record<string, string> {
  const steps = commands.map(
    (it) => `      - ${it.startsWith('uses:') ? it : `run: ${JSON.stringify(it)}`}\n`,
  );
  return { '.github/workflows/ci.yml': `on: [push]\njobs:\n  test:\n    steps:\n${steps.join('')}` };
}
