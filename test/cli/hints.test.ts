import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { needProgram, needSandbox } from '../support/tools';
import { CHECK, SAMPLE, script, SOLVE, useWorlds } from '../support/world';

const NEEDS_MODE = `: "\${APP_MODE:?}"; ${CHECK}`;
const red = (world, name, commands = SOLVE) =>
  world.refused(4, 'unverified', 'new', name, '--prompt', script(commands), '--wait');
const remedies = ({ hints }) => hints.map(({ remedy }) => remedy);
const states = ({ tasks }) => tasks.map(({ name, state }) => `${name} ${state}`);

describe('hints', () => {
  const makeWorld = useWorlds();
  before(function () {
    needSandbox(this);
  });

  it('name a variable, cost no repair, and one action makes the task ready', async () => {
    const world = makeWorld({ repairs: 2, checks: [`: "\${API_TOKEN:?}"; ${CHECK}`] });
    world.env.API_TOKEN = 'a-made-up-value';
    const { result, error } = await red(world, 'fix');
    assert.deepEqual(Object.keys(result.hints[0]), ['kind', 'subject', 'message', 'remedy']);
    assert.deepEqual([remedies(result), result.runs.length], [['taskyard allow --env API_TOKEN'], 1]);
    const shown = (await world.run(['show', 'fix'])).stdout;
    const refusal = (await world.refused(4, 'unverified', 'land', 'fix')).error.message;
    for (const text of [error.message, shown, refusal]) {
      assert.match(text, /what the sandbox hides.*taskyard allow --env API_TOKEN/s);
      assert.doesNotMatch(text, /before the task|taskyard check/);
    }
    const before = world.checkout();
    const allowed = await world.ok('allow', '--env', 'API_TOKEN');
    assert.deepEqual([states(allowed), allowed.tasks[0].hints], [['fix ready'], []]);
    assert.deepEqual(world.checkout(), before);
    await world.ok('allow', '--revoke', '--env', 'API_TOKEN');
    const landing = await world.refused(4, 'checks_failed', 'land', 'fix');
    assert.match(landing.error.message, /taskyard allow --env API_TOKEN/);
    assert.doesNotMatch(landing.error.message, /hand-back/);
    assert.deepEqual(remedies(await world.ok('show', 'fix')), ['taskyard allow --env API_TOKEN']);
    await world.ok('allow', '--env', 'API_TOKEN');
    await world.ok('land', 'fix');
  });

  it('name a link that leaves the checkout, and a port that listens', async function () {
    if (process.platform !== 'linux') this.skip();
    const server = http.createServer((_request, response) => response.end()).listen(0, '127.0.0.1');
    await once(server, 'listening');
    try {
      const { port } = server.address() as { port: number };
      const checks = [`node -e "require('shared')"`, `node -e "fetch('http://127.0.0.1:${port}')"`];
      const world = makeWorld({ checks }, { ...SAMPLE, '.gitignore': 'node_modules\n' });
      world.write('../shared/index.js', '');
      fs.mkdirSync(world.path('node_modules'));
      fs.symlinkSync('../../shared', world.path('node_modules/shared'));
      assert.deepEqual(remedies((await red(world, 'fix')).result), [
        `taskyard allow --path ${world.path('../shared')}`,
        `taskyard allow --port ${port}`,
      ]);
      const allowed = await world.ok('allow', '--path', '../shared', '--port', String(port));
      assert.deepEqual(states(allowed), ['fix ready']);
    } finally {
      server.close();
    }
  });

  it('name a host that was refused', async function () {
    const world = makeWorld({ checks: ['curl -fsS http://files.example/a'] });
    needProgram(this, 'curl');
    assert.deepEqual(remedies((await red(world, 'fix')).result), ['taskyard allow files.example:80']);
    assert.deepEqual((await world.ok('allow', 'other.example')).tasks, []);
    const [task] = (await world.ok('allow', '*.example')).tasks;
    assert.deepEqual(
      [task.name, task.hints, task.checks.after[0].output.includes('403')],
      ['fix', [], false],
    );
  });

  it("name a private registry, which doctor warns of and which then gets the user's token", async function () {
    const server = http.createServer(({ headers }, response) => {
      response.statusCode = headers.authorization === 'Bearer made-up-token' ? 200 : 401;
      response.end('{}');
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    try {
      const host = `127.0.0.1:${(server.address() as { port: number }).port}`;
      const world = makeWorld({ setup: 'npm ping' }, { ...SAMPLE, 'package.json': '{}' });
      world.link(needProgram(this, 'npm'));
      world.write('../home/.npmrc', `registry=http://${host}/\n//${host}/:_authToken=made-up-token\n`);
      const { findings } = await world.ok('doctor');
      assert.match(findings.find(({ name }) => name === 'registry').detail, /taskyard approve/);
      const { result } = await world.refused(1, 'setup', 'new', 'fix', '--prompt', script(SOLVE), '--wait');
      assert.deepEqual(remedies(result), [`taskyard allow --registry ${host}`]);
      assert.match(result.notes.join(), /cannot use your login/);
      await world.ok('allow', '--registry', host);
      const task = await world.settled('fix');
      assert.deepEqual([task.state, task.notes], ['ready', []]);
      await world.ok('allow', '--revoke', '--registry', host);
      assert.match((await world.ok('approve')).approved.join(), /^download from http:/);
    } finally {
      server.close();
    }
  });

  it('start a task whose setup failed', async () => {
    const world = makeWorld({ setup: ': "${APP_MODE:?}"' });
    world.env.APP_MODE = 'test';
    const { result, error } = await world.refused(
      1,
      'setup',
      'new',
      'fix',
      '--prompt',
      script(SOLVE),
      '--wait',
    );
    assert.deepEqual(remedies(result), ['taskyard allow --env APP_MODE']);
    assert.match(error.message, /taskyard allow --env APP_MODE/);
    await world.ok('allow', '--env', 'APP_MODE');
    assert.equal((await world.settled('fix')).state, 'ready');
  });

  it('leave a regression that names a variable by chance to a repair', async () => {
    const checks = [`echo "APP_MODE is not set"; ${CHECK}`];
    const world = makeWorld({ repairs: 1, checks }, { ...SAMPLE, 'answer.txt': '42\n' });
    world.env.APP_MODE = 'test';
    const { result } = await red(world, 'fix', 'echo 1 > answer.txt');
    assert.deepEqual([result.verdict, result.hints, result.runs.length], ['regressed', [], 2]);
  });

  it('refuse to allow what is private or makes no sense', async () => {
    const world = makeWorld();
    world.write('../home/.ssh/id_rsa', '');
    for (const [args, message] of [
      [[], /Name a host/],
      [['--path', '~/.ssh/id_rsa'], /holds keys/],
      [['--path', '~'], /whole home folder/],
      [['--path', '../none'], /does not exist/],
      [['--path', 'test'], /is in the checkout/],
      [['--env', 'A=b'], /not the name of a variable/],
      [['--port', '80'], /from 1024/],
      [['--port', 'x'], /from 1024/],
      [['--registry', 'none.example'], /no registry/],
    ] as const)
      assert.match((await world.refused(2, 'usage', 'allow', ...args)).error.message, message);
    assert.match((await world.json('allow', '--env', 'UNSET')).warnings[0], /UNSET is not set here/);
  });

  it('come from doctor --checks with no agent, whose result the first task takes as its baseline', async () => {
    const world = makeWorld({ checks: [`${NEEDS_MODE} && date +%s%N`] });
    world.env.APP_MODE = 'test';
    world.write('answer.txt', '42\n');
    const before = world.checkout();
    const { result } = await world.refused(4, 'checks_failed', 'doctor', '--checks');
    assert.deepEqual(remedies(result), ['taskyard allow --env APP_MODE']);
    await world.ok('allow', '--env', 'APP_MODE');
    const [first, second] = [await world.ok('doctor', '--checks'), await world.ok('doctor', '--checks')];
    assert.notEqual(first.checks[0].output, second.checks[0].output);
    assert.deepEqual([(await world.ok('list')).tasks, world.checkout()], [[], before]);
    assert.equal(world.git('for-each-ref', '--format=%(refname)'), 'refs/heads/main');
    assert.deepEqual((await world.ready('fix', 'echo more >> notes.txt')).checks.before, second.checks);
  });
});

describe('the list of checks', () => {
  const makeWorld = useWorlds();
  const checksRow = async (world) =>
    (await world.ok('doctor')).findings.find(({ name }) => name === 'checks');
  before(function () {
    needSandbox(this);
  });

  it('is shown by doctor and by the first task alone, and is saved with comments kept', async function () {
    const manifest = JSON.stringify({ scripts: { test: CHECK, 'test:watch': 'vitest --watch' } });
    const world = makeWorld({ checks: undefined }, { ...SAMPLE, 'package.json': manifest });
    world.link(needProgram(this, 'npm'));
    const leftOut = /npm test.*\nLeft out: npm run test:watch, as .*taskyard checks --edit/s;
    assert.match((await checksRow(world)).detail, leftOut);
    assert.match((await world.ready('first', SOLVE)).notes.join(), leftOut);
    assert.deepEqual((await world.ready('second', SOLVE)).notes, []);

    world.write('.agents/taskyard.json', '{\n  // Ours\n  "repairs": 1\n}\n');
    assert.deepEqual((await world.ok('checks', '--save')).checks, ['npm test']);
    assert.match(world.read('.agents/taskyard.json'), /\/\/ Ours.*"checks": \[\s+"npm test"\s+\]/s);
    world.env.EDITOR = "sed -i 's/npm test/true/'";
    const { checks, detected } = await world.ok('checks', '--edit');
    assert.deepEqual([checks, detected], [['true'], false]);
  });

  it("warns of a check's program that is not there", async () => {
    const checks = ['cd test && A=1 no-such-tool -q 2>&1 | cat', './none.sh "a; b"', `true && ${CHECK}`];
    const { status, detail } = await checksRow(makeWorld({ checks }));
    assert.deepEqual(
      [status, detail.match(/needs \S+,/g)],
      ['warning', ['needs no-such-tool,', 'needs ./none.sh,']],
    );
  });

  it('may be empty once the user agrees, and tasks then land and are pushed unverified', async () => {
    const world = makeWorld({ checks: undefined });
    world.git('clone', '-q', '--bare', '.', '../remote.git');
    world.git('remote', 'add', 'origin', world.path('../remote.git'));
    assert.equal((await checksRow(world)).status, 'warning');
    await world.refused(2, 'usage', 'checks', '--save');
    const { result, error } = await red(world, 'first');
    const refusal = (await world.refused(4, 'unverified', 'land', 'first')).error.message;
    for (const text of [result.notes[0], error.message, refusal]) {
      assert.match(text, /taskyard allow --no-checks/);
      assert.doesNotMatch(text, /taskyard check /);
    }
    const running = await world.paused('running', 'mkdir ignored; echo a > a.txt');
    assert.deepEqual(states(await world.ok('allow', '--no-checks')), ['first ready']);
    world.release(running);
    assert.equal((await world.settled('running')).state, 'ready');
    const task = await world.ready('second', 'echo b > b.txt', '--push-to', 'second');
    assert.deepEqual([task.verdict, task.notes, (await checksRow(world)).status], ['unverified', [], 'ok']);
    assert.equal(world.git('-C', '../remote.git', 'show', 'second:b.txt'), 'b');
    await world.ok('push', 'running');
    await world.ok('land', 'first');
    assert.equal(world.read('answer.txt'), '42\n');
  });

  it('counts as agreed where a config has an empty one', async () => {
    const world = makeWorld({ checks: [] });
    assert.equal((await world.ready('fix', SOLVE)).verdict, 'unverified');
    await world.ok('land', 'fix');
  });
});
