import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const CLI = path.resolve('dist/cli.js');
const KEPT_VARIABLES = /^(path|pathext|systemroot|windir|comspec|temp|tmp)$/i;
// What npm itself writes a package's commands with.
const writeShim = createRequire(path.join(process.execPath, '../node_modules/npm/index.js'))('cmd-shim');

/** A user of Windows, whose name has a space and an accent, with one repository. The other suites' World needs Linux. */
export class Machine {
  home = path.join(fs.realpathSync.native(fs.mkdtempSync(path.join(tmpdir(), 'ty-'))), 'Renée M');
  root = path.join(this.home, 'my app');
  bin = path.join(this.home, 'npm');
  env: Record<string, string> = {
    ...Object.fromEntries(
      Object.entries(process.env)
        .filter(([name]) => KEPT_VARIABLES.test(name))
        .map(([name, value]) => [name.toUpperCase(), value]),
    ),
    USERPROFILE: this.home,
    HOME: this.home,
    LOCALAPPDATA: path.join(this.home, 'Local'),
    PATH: `${this.bin};${process.env.PATH}`,
  };

  constructor() {
    this.write(
      '../.gitconfig',
      '[user]\nname = Test\nemail = test@example.invalid\n[core]\nautocrlf = true\n',
    );
    this.write('src/answer.txt', '41\r\n');
    this.write('notes.txt', 'Notes\r\n');
    this.write('.gitignore', 'node_modules\r\n');
    this.write('node_modules/wanted/index.js', 'module.exports = 42;');
    this.write(
      'check.js',
      `require('assert').equal(parseInt(require('fs').readFileSync('src/answer.txt')), require('wanted'));`,
    );
    this.git('init', '--quiet', '--initial-branch=main');
    this.git('add', '.');
    this.git('commit', '--quiet', '--message', 'Start');
  }

  write(file, text) {
    fs.mkdirSync(path.dirname(path.resolve(this.root, file)), { recursive: true });
    fs.writeFileSync(path.resolve(this.root, file), text);
  }

  read(file) {
    return fs.readFileSync(path.resolve(this.root, file), 'utf8');
  }

  has(file) {
    return fs.existsSync(path.resolve(this.root, file));
  }

  git(...args) {
    return execFileSync('git', args, { cwd: this.root, env: this.env, stdio: 'pipe' }).toString().trimEnd();
  }

  /** Puts the command `name` on PATH, as "npm install --global" does. */
  install(name, code) {
    const script = path.join(this.bin, 'node_modules', name, 'cli.js');
    this.write(script, `#!/usr/bin/env node\n${code}`);
    return writeShim(script, path.join(this.bin, name));
  }

  /** Installs `code` as the program of the default launcher. */
  async useAgent(code, { args = [], ...config } = {}) {
    await this.install('helper', `const fs = require('fs');\n${code}`);
    this.configure({ launchers: { helper: { agent: 'command', command: ['helper', ...args] } }, ...config });
  }

  configure(config) {
    const settings = { sandbox: 'none', checks: ['node check.js'], ...config };
    this.write('../.config/taskyard/config.json', JSON.stringify(settings));
  }

  run(args, bundle = CLI): Promise<{ code; stdout; stderr }> {
    return new Promise((resolve) => {
      const options = { cwd: this.root, env: this.env };
      const child = execFile(process.execPath, [bundle, ...args], options, (_error, stdout, stderr) =>
        resolve({ code: child.exitCode, stdout, stderr }),
      );
      child.stdin.end();
    });
  }

  async json(...args) {
    return JSON.parse((await this.run(['--json', ...args])).stdout);
  }

  /** The result of a command that must succeed. */
  async result(...args) {
    const { error, result } = await this.json(...args);
    assert.equal(error, undefined, JSON.stringify({ error, checks: result?.checks }));
    return result;
  }
}

export async function eventually(condition, what) {
  for (const end = Date.now() + 120_000; !(await condition()); await sleep(200))
    assert.ok(Date.now() < end, `Waited in vain for ${what}.`);
}
