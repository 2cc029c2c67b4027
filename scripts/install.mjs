// Installs the development dependencies where they are missing, so that `npm start` and `npm test` work on a fresh clone.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, realpathSync, unlinkSync } from 'node:fs';
import path from 'node:path';

const packagesIn = (file) => (existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')).packages : {});

/** By versions, not by times: a checkout or a workspace can make the lock file look newer than it is. */
function isAsLocked() {
  const installed = packagesIn('node_modules/.package-lock.json');
  return Object.entries(packagesIn('package-lock.json')).every(
    ([name, { version, optional }]) => !name || optional || installed[name]?.version === version,
  );
}

// As `prepare`, this runs within an installation, which has not written its own list yet.
const isCurrent =
  process.env.npm_lifecycle_event === 'prepare' ? existsSync('node_modules/esbuild') : isAsLocked();

if (!isCurrent) {
  const flags = '--include=dev --global=false --prefix . --ignore-scripts --no-audit --no-fund';
  process.exitCode = spawnSync(`npm ci ${flags}`, { shell: true, stdio: ['ignore', 2, 2] }).status ?? 1;
}

// For `npm install --global <git URL>`, npm prepares a temporary clone with --global still set. That installs no
// dependencies, and puts a link to the clone where the package is about to be unpacked. The link must go.
const {
  _PACOTE_NO_PREPARE_: isGitClone,
  npm_config_global: isGlobal,
  npm_config_global_prefix: prefix,
} = process.env;
if (isGitClone && isGlobal === 'true') {
  const target = path.join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules/taskyard');
  if (existsSync(target) && realpathSync(target) === realpathSync('.')) {
    unlinkSync(target);
    mkdirSync(target);
  }
}
