// Runs the suite for Windows: there as it is, and on Linux under Wine. Arguments go to mocha.
import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { buildSync } from 'esbuild';

const require = createRequire(import.meta.url);
require('../test/support/typescript.cjs');
require('../test/support/tools.ts').needAgent({ skip: () => process.exit(1) }, 'gemini');

// Bundled first, as the esbuild that is installed here may not be one for Windows.
const suite = 'test-results/windows.cjs';
buildSync({ entryPoints: ['test/windows/suite.ts'], outfile: suite, bundle: true, platform: 'node' });

const mocha = ['node_modules/mocha/bin/mocha.js', '--no-config', '--exit', '--timeout', '300000', suite];
const [program, ...args] =
  process.platform === 'win32' ? [process.execPath] : ['bash', 'test/windows/wine.sh'];
process.exitCode =
  spawnSync(program, [...args, ...mocha, ...process.argv.slice(2)], { stdio: 'inherit' }).status ?? 1;
