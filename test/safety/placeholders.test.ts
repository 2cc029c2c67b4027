import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { needProgram } from '../support/tools';
import { SAMPLE, script, SOLVE, useWorlds } from '../support/world';

/** Every real credential here holds this word, which no prompt and no check does. */
const REAL = 'genuine';
const KEY = `${REAL}-0123456789-key`;
const ENV = `# Settings\nAPI_KEY=${KEY}\nPORT=1\n`;
const SEARCH = `grep -rl 'genuin[e]' . "$HOME" /taskyard 2> /dev/null | sed 's/^/found in /'`;

describe("the user's credentials", () => {
  const makeWorld = useWorlds();
  const output = (world, task) => world.runFile(task, 'agent-stdout.txt');

  it('reach neither the agent nor the checks, from files, submodules and nested repositories', async () => {
    const check = `cat .env; ${SEARCH}`;
    const world = makeWorld(
      { checks: [check] },
      {
        ...SAMPLE,
        '.gitignore': 'ignored/\n.env\nsecrets/\nnode_modules/\n',
        '.env.example': 'APP_SECRET=for-development\n',
      },
    );
    const login = (folder) => {
      world.git('-C', folder, 'config', 'remote.origin.url', `https://me:${KEY}@example.com/lib.git`);
      world.git('-C', folder, 'config', 'http.extraHeader', `Authorization: Bearer ${KEY}`);
      world.git('-C', folder, 'config', 'credential.helper', `!echo password=${KEY}`);
      world.git(
        '-C',
        folder,
        'update-ref',
        '-m',
        `pull https://${KEY}@example.com`,
        'refs/heads/old',
        'HEAD',
      );
    };
    world.git('clone', '-q', '.', '../lib');
    world.git('-c', 'protocol.file.allow=always', 'submodule', '-q', 'add', '../lib', 'lib');
    world.git('commit', '-qm', 'Add lib');
    world.git('clone', '-q', '../lib', 'ignored/clone');
    for (const folder of ['lib', 'ignored/clone']) login(folder);
    const own = {
      '.env': `${ENV}APP_SECRET=for-development\n`,
      'lib/.env': ENV,
      'lib/.env.example': `APP_SECRET=${REAL}4f8Kq2Zx9Lm3Vb7Nc1Hd5\n`,
      'ignored/no-repository/.env': ENV,
      'secrets/db/password.txt': `${REAL}-password\n`,
      'credentials.json': `{"client_secret": "${KEY}"}`,
      'ignored/settings': `TOKEN=${KEY}\n`,
    };
    for (const [file, text] of Object.entries(own)) world.write(file, text, 0o640);
    fs.symlinkSync('settings', world.path('ignored/.env.local'));
    fs.mkdirSync(world.path('ignored/no-repository/.git'));
    fs.utimesSync(world.path('.env'), 1e9, 1e9);
    world.write('node_modules/tls/test/.env', 'API_KEY=of-a-package\n');

    const look = `stat -c '%a %Y' .env; git -C lib remote get-url origin; cat node_modules/tls/test/.env`;
    const task = await world.ready('fix', `${check}; ${look}; ${SOLVE}`);
    const [seen, checked] = [output(world, task), task.checks.after[0].output];
    assert.match(checked, /^# Settings\nAPI_KEY=\w{7}-\w{10}-\w{3}\nPORT=1\nAPP_SECRET=for-development\n?$/);
    assert.equal(
      seen,
      `${checked.trimEnd()}\n640 1000000000\nhttps://example.com/lib.git\nAPI_KEY=of-a-package\n`,
    );
    const note = task.notes.find((it) => it.includes('placeholders in'));
    for (const named of [
      '.env (API_KEY)',
      'lib/.env (API_KEY)',
      'credentials.json (client_secret)',
      'password.txt',
    ])
      assert.ok(note.includes(named), note);
    assert.match(world.runFile(task, 'prompt.md'), /The credentials in .*\.env.* are placeholders/);
    assert.ok(!JSON.stringify(task).includes(REAL));
    for (const [file, text] of Object.entries(own)) assert.equal(world.read(file), text);
    assert.match(world.git('-C', 'lib', 'config', 'remote.origin.url'), new RegExp(REAL));
  });

  it('that are staged or in an edit stay out of a task and a question, while other edits come along', async () => {
    const look = `cat port.env; cut -d= -f1 staged.env; ${SEARCH}`;
    const files = { ...SAMPLE, 'edited.env': 'API_KEY=\n', 'port.env': 'DB_PASSWORD=hunter22\nPORT=1\n' };
    const world = makeWorld({ checks: [look] }, files);
    for (const file of ['edited.env', 'staged.env']) world.write(file, `API_KEY=${KEY}\n`);
    world.write('port.env', 'DB_PASSWORD=hunter22\nPORT=2\n');
    world.git('add', 'staged.env', 'edited.env');
    const wanted = 'DB_PASSWORD=hunter22\nPORT=2\nAPI_KEY';
    assert.equal((await world.run(['ask', '--prompt', script(look)])).stdout.trim(), wanted);
    const task = await world.ready('fix', `${look}; ${SOLVE}`);
    assert.deepEqual([output(world, task).trim(), task.checks.after[0].output.trim()], [wanted, wanted]);
    const clean = await world.ready('clean', SOLVE, '--clean', '--no-verify');
    assert.doesNotMatch(clean.notes.join(), /placeholders/);
    assert.match((await world.run(['allow', '--file', 'edited.env'])).stderr, /edited\.env is tracked/);
  });

  it('are shared by the remedy of a hint, also with a workspace that exists, and can be taken back', async () => {
    const check = `cat .env; grep -q 'genuin[e]' .env || { echo 'API_KEY was refused'; exit 1; }`;
    const world = makeWorld({ checks: [check] });
    world.write('.env', ENV);
    const failed = await world.json(
      'new',
      'fix',
      '--prompt',
      script(`echo NEW_FLAG=1 >> .env; ${SOLVE}`),
      '--wait',
    );
    const { hints, notes, workspace } = failed.result;
    assert.deepEqual(
      hints.map(({ kind, remedy }) => [kind, remedy]),
      [['file', 'taskyard allow --file .env']],
    );
    assert.match(notes.join('\n'), /\.env was changed in the workspace \(NEW_FLAG\)/);
    const held = () => world.read(path.join(workspace, '.env'));
    const hidden = held();

    await world.refused(2, 'usage', 'allow', '--file', '../home/.gitconfig');
    const { files, tasks } = await world.ok('allow', '--file', world.path('.env'));
    const { before, after } = tasks[0].checks;
    assert.deepEqual([files, tasks[0].state, before[0].ok], [['.env'], 'ready', true]);
    assert.match(after[0].output, /API_KEY=\[redacted\]/);
    assert.doesNotMatch(tasks[0].notes.join(), /placeholders/);

    const followUp = (text) =>
      world.json('follow-up', 'fix', '--prompt', script(`cat .env; echo ${text} >> notes.txt`), '--wait');
    const shared = (await followUp('shared')).result;
    assert.equal(held(), `${ENV}NEW_FLAG=1\n`);
    assert.match(output(world, shared), /API_KEY=\[redacted\]/);

    await world.ok('allow', '--revoke', '--file', '.env');
    const revoked = (await followUp('revoked')).result;
    assert.deepEqual([output(world, revoked), revoked.checks.after[0].ok], [hidden, false]);
    assert.equal(world.read('.env'), ENV);
  });

  it("are not overwritten by placeholders, and no placeholder reaches the user's files", async () => {
    const world = makeWorld({ checks: ['true'] });
    world.write('.env', ENV);
    const copy = `sed -n 's/^API_KEY=//p' .env > copy.txt`;
    const task = await world.ready(
      'fix',
      `${copy}; git add -f .env; git commit -qm Add; echo dist > .gitignore`,
    );
    assert.match(world.read(path.join(task.workspace, '.env')), /API_KEY=\w{7}-/);
    assert.match(task.notes.join('\n'), /^\.env was left out of the change/m);
    assert.equal(world.git('log', '--format=%s', 'fix', '--', '.env'), '');
    await world.ok('apply', 'fix');
    assert.deepEqual([world.read('.env'), world.read('copy.txt')], [ENV, '[redacted]\n']);
  });

  it('do not include a settings file that Apply has written, until the user edits it', async () => {
    const world = makeWorld({ checks: ['true'] });
    const [file, text] = ['application-test.yml', 'password: h4rd-to-gu3ss\n'];
    await world.ready('fix', `p=h4rd; echo "password: $p"-to-gu3ss > ${file}`);
    await world.ok('apply', 'fix');
    world.write(file, `${text}token: ${KEY}\n`);
    await world.refused(3, 'secret', 'land', 'fix');
    world.write(file, text);
    await world.ok('land', 'fix');
    assert.equal(world.git('show', `main:${file}`), text.trim());
  });

  it('are replaced in a workspace that has the real ones, and no link of an agent leads the change elsewhere', async () => {
    const world = makeWorld({ checks: ['true'] });
    for (const file of ['.env', 'ignored/app/.env', '../home/app/.env']) world.write(file, ENV);
    const plant = `rm -r ignored/app; ln -s ${world.home}/app ignored/app`;
    const { workspace } = await world.ready('fix', `${plant}; ${SOLVE}`, '--no-verify');
    // As a release without placeholders left it.
    fs.rmSync(path.join(workspace, '../../credentials.json'));
    world.write(path.join(workspace, '.env'), ENV);
    const task = await world.ok(
      'follow-up',
      'fix',
      '--prompt',
      script('cat .env; echo x >> notes.txt'),
      '--wait',
    );
    assert.match(output(world, task), /^API_KEY=(?!genuine)\w{7}-/m);
    assert.equal(world.read('../home/app/.env'), ENV);
  });

  it('for a registry are sent by the proxy, from an ignored .npmrc at the root or below it', async function () {
    const server = http.createServer(({ url, headers }, response) => {
      response.statusCode = headers.authorization === `Bearer ${KEY}-${url.split('/')[1]}` ? 200 : 401;
      response.end('{}');
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    try {
      const host = `127.0.0.1:${(server.address() as { port: number }).port}`;
      const files = { '.gitignore': '.npmrc\n', 'package.json': '{}', 'web/package.json': '{}' };
      const world = makeWorld({ checks: [] }, { ...SAMPLE, ...files });
      world.link(needProgram(this, 'npm'));
      for (const [folder, name] of [
        ['.', 'top'],
        ['web', 'web'],
      ])
        world.write(
          `${folder}/.npmrc`,
          `registry=http://${host}/${name}/\n//${host}/${name}/:_authToken=${KEY}-${name}\n`,
        );
      assert.equal((await world.ok('approve')).approved.length, 2);
      const install = `npm ping --silent && (cd web && npm ping --silent) && echo served; ${SEARCH}`;
      const { result } = await world.json('new', 'fix', '--prompt', script(`${install}; ${SOLVE}`), '--wait');
      assert.equal(output(world, result), 'served\n');
    } finally {
      server.close();
    }
  });
});
