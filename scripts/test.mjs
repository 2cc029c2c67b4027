// Runs the test suites: a tier, or the files and mocha flags that are given.
import { spawnSync } from 'node:child_process';
import { availableParallelism } from 'node:os';

// The longest suites come first, so that no core waits for one at the end.
const SUITES = ['sandbox', 'editor', 'install', 'agents', 'compat', 'workspace', 'cli', 'core'].map(
  (name) => `test/${name}/**/*.test.ts`,
);

const TIERS = {
  fast: ['test/core/**/*.test.ts', 'test/cli/main-job.test.ts'],
  standard: [...SUITES, '--fgrep', '@extended', '--invert'],
  all: SUITES,
};

const words = process.argv.length > 2 ? process.argv.slice(2) : ['standard'];
const args = words.flatMap((word) => TIERS[word] ?? word);
const files = args.some((word) => word.startsWith('test/')) ? [] : SUITES;
const parallel = ['--parallel', '--jobs', String(Math.min(Math.max(availableParallelism(), 2), 6))];
const { status } = spawnSync(
  process.execPath,
  ['node_modules/mocha/bin/mocha.js', ...parallel, ...files, ...args],
  {
    stdio: 'inherit',
  },
);
process.exitCode = status ?? 1;
