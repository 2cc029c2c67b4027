import assert from 'node:assert/strict';
import { withRunner } from '../compat/runner';
import { needSandbox } from '../support/tools';
import { useWorlds } from '../support/world';

const KEY = ['ghp', 'x7Kq2Lm9Vb4Nc8Zr1Ty6Wd3Hs5Jf0Pg2Ea9U'].join('_');
const PASSWORD = 'q8Zr41TyWd73HsJf';

describe("run-agent.sh and the user's credentials", () => {
  const makeWorld = useWorlds();
  before(function () {
    needSandbox(this);
  });

  it('holds back variables by their names and by their values, and gives the agent its own key', async () => {
    const { world, work } = withRunner(makeWorld());
    const byName = ['PGPASSWORD', 'MYSQL_PWD', 'DB_PASS', 'GITHUB_PAT', 'SENTRY_DSN', 'SLACK_WEBHOOK_URL'];
    const held = {
      ...Object.fromEntries(byName.map((name) => [name, 'x'])),
      DEPLOY: KEY,
      SIGNER: '-----BEGIN PRIVATE KEY-----\nx',
      DATABASE: 'host=db password=x',
      CACHE: 'redis://:x@a',
    };
    const passed = { ANTHROPIC_API_KEY: `sk-ant-api03-${PASSWORD}${PASSWORD}`, KEYBOARD: 'us' };
    const { RUN_DIR } = await work('env | cut -d= -f1', { ...held, ...passed }).done;
    const names = world.read(`${RUN_DIR}/agent-stdout.txt`).split('\n');
    const seen = Object.keys({ ...held, ...passed }).filter((name) => names.includes(name));
    assert.deepEqual(seen, Object.keys(passed));
  });

  it('shows placeholders until a file is shared, commits none, and leaves the real files alone', async () => {
    const { world, call } = withRunner(makeWorld());
    world.commit({ 'tracked.env': 'DB_PASSWORD=\n' });
    const files = {
      'tracked.env': `DB_PASSWORD=${PASSWORD}\n`,
      '.env': `PORT=3000\nDB_PASSWORD=${PASSWORD}\n`,
      'test/credentials.json': `{"token":"${KEY}"}\n`,
      '../plain/.env': `GITHUB_TOKEN=${KEY}\n`,
    };
    for (const [file, text] of Object.entries(files)) world.write(file, text);
    world.git('remote', 'add', 'origin', `https://me:${KEY}@example.com/a.git`);
    const prompt = world.write(
      '../prompt.md',
      `cat .env ../.env credentials.json ../.git/config ../tracked.env; echo x > credentials.json; rm -f .env
      touch new; git add -A; git commit -qm New`,
    );
    const seenIn = async (folder) => {
      const { RUN_DIR, stderr } = await call(['claude', world.path(folder), prompt]).done;
      return world.read(`${RUN_DIR}/agent-stdout.txt`) + stderr;
    };
    const [inCheckout, inFolder] = await Promise.all([seenIn('test'), seenIn('../plain')]);
    assert.match(
      inCheckout,
      /PORT=3000\nDB_PASSWORD=\w{16}\n{"token":"ghp_\w{36}"}.*https:\/\/example.com\/a.git/s,
    );
    assert.match(
      inCheckout,
      /placeholders for the credentials in \.env, test\/credentials.json, tracked\.env\. .*allow --file/,
    );
    assert.match(inFolder, /GITHUB_TOKEN=ghp_\w{36}/);
    assert.doesNotMatch(inCheckout + inFolder, new RegExp(`${KEY}|${PASSWORD}`));
    assert.equal(world.git('show', '--name-only', '--format='), 'test/new');
    for (const [file, text] of Object.entries(files)) assert.equal(world.read(file), text);
    assert.ok(world.read('.git/config').includes(KEY));

    assert.equal(world.git('status', '--short', 'tracked.env'), ' M tracked.env');

    await world.ok('allow', '--file', '.env');
    const shared = await seenIn('test');
    assert.deepEqual([shared.includes(PASSWORD), shared.includes(KEY)], [true, false]);
  });
});
