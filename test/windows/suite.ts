import assert from 'node:assert/strict';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { DUMMY_KEY, startModel } from '../support/model';
import { agentPath } from '../support/tools';
import { eventually, Machine } from './machine';

const SOLVE = String.raw`fs.writeFileSync('src\\answer.txt', '42\r\n');`;

/** An agent that leaves a server running below it, and says on which port. */
const SERVE = `
const server = "require('http').createServer((q, r) => r.end()).listen(0, '127.0.0.1', function () { require('fs').writeFileSync('port.txt', String(this.address().port)); })";
require('child_process').spawn(process.execPath, ['-e', server], { detached: true, stdio: 'ignore', windowsHide: true });
setInterval(() => {}, 1000);`;

const answers = (port) => fetch(`http://127.0.0.1:${port}`).then(Boolean, () => false);

describe('on Windows', () => {
  let machine: Machine;
  beforeEach(() => void (machine = new Machine()));

  it('takes a task through a .cmd agent, a repair and a landing, beside uncommitted edits', async () => {
    await machine.useAgent(`
      if (fs.readFileSync(0, 'utf8').includes('they fail')) { ${SOLVE} }
      else fs.writeFileSync('src/seen.txt', fs.readFileSync('notes.txt'));
      fs.appendFileSync(process.env.MESSAGE_BUS, 'FACT: Looked at ' + process.cwd() + '\\r\\n');`);
    machine.write('notes.txt', 'Edited\r\n');
    machine.write('prompts/task.md', '\uFEFFMend the answer\r\n');

    const task = await machine.result(
      'new',
      'fix',
      '--prompt-file',
      path.join(machine.root, 'prompts\\task.md'),
      '--wait',
    );

    assert.deepEqual([task.state, task.verdict, task.runs.length], ['ready', 'pass_was_already_failing', 2]);
    assert.match(task.workspace, /^[A-Z]:\\.*\\Local\\taskyard\\.*\\my app$/);
    assert.equal(machine.read('src/answer.txt'), '41\r\n');
    const { entries } = await machine.result('bus', 'read', '--type', 'FACT');
    assert.equal(entries[0].body, `Looked at ${task.workspace}`);

    await machine.result('land', 'fix');

    assert.deepEqual(
      [machine.read('src/answer.txt'), machine.read('src/seen.txt')],
      ['42\r\n', 'Edited\r\n'],
    );
    assert.equal(machine.git('status', '--short'), ' M notes.txt\n?? prompts/');
    assert.match(
      (await machine.run(['why', 'src\\answer.txt:1'])).stdout,
      /^src\/answer\.txt:1 comes from.*Mend the answer/s,
    );
    await machine.result('remove', 'fix');
    assert.equal(machine.has(task.workspace), false);
    machine.git('fsck');
  });

  it('has the real Gemini CLI do a task through the shim that npm writes', async () => {
    const write = { name: 'write_file', input: { file_path: 'src\\answer.txt', content: '42\n' } };
    const model = await startModel([{ tool: write }, { text: 'Now it is 42.' }]);
    const bundle = path.join(agentPath('gemini'), '../../@google/gemini-cli/bundle/gemini.js');
    await machine.install('gemini', `import(${JSON.stringify(pathToFileURL(bundle))});`);
    machine.configure({ launchers: { gemini: { agent: 'gemini', model: 'gemini-2.5-pro' } } });
    Object.assign(machine.env, { GOOGLE_GEMINI_BASE_URL: model.url, GEMINI_API_KEY: DUMMY_KEY });

    const task = await machine.result('new', '--prompt', 'Mend the answer', '--wait').finally(model.close);

    assert.deepEqual([task.state, task.launcher], ['ready', 'gemini']);
    assert.match(model.requests[0].text, /Mend the answer/);
    assert.deepEqual((await machine.result('apply', task.name)).files, ['src/answer.txt']);
    assert.equal(machine.read('src/answer.txt'), '42\r\n');
  });

  it('hands words to a .cmd agent and to a check as they were typed', async () => {
    const words = ['a b', 'C:\\dir\\', '--config=url="http://x/y"', 'a&echo b', '*', '/etc', 'é'];
    const check = String.raw`test "$(printf '%s' 'a\\b "c" *')" = 'a\\b "c" *' && test '\\' != '\' && find src -name '*.txt'`;
    await machine.useAgent(`${SOLVE} console.log(JSON.stringify(process.argv.slice(2)));`, {
      args: words,
      checks: [check],
    });

    const task = await machine.result('new', '--prompt', 'Mend the answer', '--wait');
    const launched = await machine.run(['launch', 'helper', '--', 'x|y']);

    assert.deepEqual(JSON.parse(machine.read(path.join(task.runs[0].dir, 'agent-stdout.txt'))), words);
    assert.equal(task.checks.after[0].output, 'src/answer.txt');
    assert.deepEqual(JSON.parse(launched.stdout), [...words, 'x|y']);
  });

  it('ends all that the agent started on Stop, and keeps its work', async () => {
    await machine.useAgent(SERVE);
    await machine.result('new', 'serve', '--prompt', 'Serve');
    let file;
    await eventually(async () => {
      file = path.join((await machine.result('show', 'serve')).workspace ?? '', 'port.txt');
      return machine.has(file);
    }, 'the server');
    const port = machine.read(file);
    assert.equal(await answers(port), true);
    assert.equal((await machine.result('show', 'serve')).state, 'running');

    assert.equal((await machine.result('stop', 'serve')).state, 'stopped');

    assert.equal(await answers(port), false);
    assert.equal(machine.git('show', 'serve:port.txt'), port);
  });

  it('ends a check that hangs below several shells', async () => {
    const file = path.join(machine.home, 'port.txt');
    machine.write(
      'hang.js',
      `if (require('fs').existsSync('new.txt')) { process.chdir(${JSON.stringify(machine.home)}); ${SERVE} }`,
    );
    const checks = [`true; sh -c 'node hang.js; true'; true`];
    await machine.useAgent(`fs.writeFileSync('new.txt', '');`, {
      checks,
      repairs: 0,
      timeouts: { check: 15 },
    });

    const { result } = await machine.json('new', '--prompt', 'Hang', '--wait');

    assert.deepEqual([result.verdict, result.checks.after[0].timed_out], ['regressed', true]);
    assert.equal(await answers(machine.read(file)), false);
  });

  it('shows a task as interrupted once its supervisor is killed, and restores its work', async () => {
    await machine.useAgent(`${SOLVE} setInterval(() => console.log('.'), 200);`);
    await machine.result('new', 'fix', '--prompt', 'Mend the answer');
    let task;
    await eventually(async () => {
      task = await machine.result('show', 'fix');
      return task.runs.length > 0 && machine.read(path.join(task.workspace, 'src/answer.txt')) === '42\r\n';
    }, 'the edit');

    process.kill(JSON.parse(machine.read(path.join(task.workspace, '../../../task.json'))).owner.pid);

    await eventually(async () => (await machine.result('show', 'fix')).state === 'interrupted', 'its state');
    await machine.result('remove', 'fix');
    await machine.result('restore', 'fix');
    assert.equal(machine.read(path.join(task.workspace, 'src/answer.txt')), '42\r\n');
  });

  it('starts no agent without the word for no sandbox, and none that the repository holds', async () => {
    await machine.useAgent(`console.log('installed');`, { sandbox: 'auto' });
    machine.write('helper.cmd', '@echo planted\r\n');

    const { error, result } = await machine.json('new', '--prompt', 'Mend the answer', '--wait');

    assert.match(error.message, /Windows itself has no sandbox.*WSL.*--sandbox none/);
    assert.deepEqual([result.state, result.runs], ['failed', []]);
    assert.equal((await machine.run(['launch', 'helper'])).stdout.trim(), 'installed');
  });

  it('commits and prints a task with the commands of agents-workflow', async () => {
    machine.write('.agents/workflows/notes/rules.txt', 'Be brief.\r\n');
    machine.write('.agents/workflows/count', '#!/bin/sh\necho "$# words: $1"\n');
    const flags = ['--push-to-remote', 'false', '--prompt', 'Mend it\n/notes/rules\n/count "a b" c'];

    assert.equal((await machine.run(['fix', ...flags], path.resolve('dist/agent-task.js'))).code, 0);
    machine.git('switch', '--quiet', 'fix');

    const { stdout } = await machine.run([], path.resolve('dist/get-task.js'));
    assert.equal(stdout, 'Mend it\nBe brief.\n2 words: a b\n');
  });
});
