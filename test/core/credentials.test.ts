import assert from 'node:assert/strict';
import { createHash, createPrivateKey, generateKeyPairSync, randomBytes } from 'node:crypto';
import fs from 'node:fs';
import fc from 'fast-check';
import { formatOf } from '../../src/core/credentials/names';
import { replacementsFor, withPlaceholders } from '../../src/core/credentials/placeholder';
import { scan } from '../../src/core/credentials/scan';
import { useStateHome } from '../support/world';

const RANDOM = 'q7Zk2Lm9Xw4Rt8Vb3Nc6Hd1Jf5Gs0PyA';
const HEX = '3f9a1c7e5b2d8046af13c9e7b5d20864';

/** What stands between « and » is a credential, and nothing else is. */
const SAMPLES: Record<string, string> = {
  '.env': `KEY=«fake-secret»
# Password: ask the admin for it
# The API key: request one from ops

PORT=3000
export API_KEY="«fake-secret-0123456789»" # mine
# OLD_TOKEN=«an-old-token»
DB_PASSWORD = '«hunter2»'
SMTP_PASS=«(two words!» # note
PGPASSWORD=«pä$$wörd»
EMPTY_SECRET= # none yet
STRIPE=«sk_test_${RANDOM}»
SIGNING=«${HEX}»
HOOK=https://hooks.example.com/services/T01/«${RANDOM}»
DATABASE_URL=postgres://app:«p@ss/w0rd»@db.example.com:5432/app?sslmode=require
REDIS_URL=redis://:«r3dis-pass»@cache:6379
SENTRY_DSN=https://«${HEX}»@o1.example.com/2
API_URL=https://api.example.com:8443/users/@me?api_key=«abcdef12»&page=2
CONNECTION_STRING=Server=db;User Id=sa;Password=«Str0ng!pw»;Encrypt=false
MYSQL_DSN=app:«g0-secret»@tcp(db:3306)/app
COMMAND="deploy -p«fake-secret»"
WITH_DEFAULT=\${DB_PASS:-«fallback9»}
TEST_URL=postgres://postgres:postgres@localhost/test
LOCAL_URL=mysql://shop:shop@127.0.0.1/shop
POSTGRES_USER=shop
POSTGRES_PASSWORD=shop
ROOT_PASSWORD=password
MAIL_PASSWORD=null
OPENAI_API_KEY=your-key-here
COPIED_SECRET=\${API_KEY}
TOKEN_TTL=86400s
AUTH_PROVIDER=keycloak
AUTH_PASSWORD_BROKER=users
COOKIE_SAMESITE=strict
SORT_KEY=created_at
SSL_KEY=./certs/local.key
GIT_COMMIT=${HEX}
STRIPE_PUBLISHABLE_KEY=pk_test_${RANDOM}
HANDLER=com.example.AuthenticationFailureHandlerFactory
MODEL=claude-sonnet-4-5-20250929
TOKENIZER=cl100k_base
JWT_EXPIRATION_MS=86400000
CLIENT_SECRET_MS=«Ab8Q~x1.z»
WEBHOOK_EVENTS=payment_intent.succeeded
LOCAL_STORAGE_KEY=app-user-preferences
AZURE_STORAGE_KEY=«k3y0fAzure»
MAIL_KEY=«some-secret-words»
STRIPE_PRO=price_1MoBy5LkdIwHu7ixZhnattbh
TOKEN_CONTRACT=0x${HEX}1234abcd
`,
  '.env.example': `API_KEY=fake-secret-0123456789\nGITHUB_TOKEN=«ghp_${RANDOM}abcd»\n`,
  '.npmrc':
    'registry=https://npm.example.com/\n//npm.example.com/:_authToken=«npm-token»\n//b.example.com/:_auth=«dXNlcjpwdw==»\n//c.example.com/:_authToken=${NPM_TOKEN}\n',
  '.yarnrc.yml':
    'npmScopes:\n  acme:\n    npmAlwaysAuth: true\n    npmAuthToken: "«yarn-token»"\n    npmAuthIdent: «me:letmein»\n',
  '.envrc': 'dotenv\n',
  '.pypirc': '[pypi]\nusername = __token__\npassword = «pypi-upload»\n',
  '.netrc': 'machine example.com login me password «letmein»\n',
  '.pgpass': 'db.example.com:5432:*:app:«letmein»\nlocalhost:*:*:postgres:postgres\n',
  '.git-credentials': `https://me:«letmein»@example.com\nhttps://«${RANDOM}»:«and-this»@example.org\n`,
  '.bundle/config':
    '---\nBUNDLE_GEMS__EXAMPLE__COM: "me:«letmein»"\nBUNDLE_GEM__FURY__IO: "«fury-token»"\nBUNDLE_PATH: "vendor/bundle"\nBUNDLE_BUILD__PG: "--with-pg-config=/x"\n',
  'auth.json':
    '{"http-basic": {"a.example.com": {"username": "me", "password": "«let\\"me»"}},\n"bearer": {"b.example.com": "«bearer-token»"}}\n',
  'NuGet.Config':
    '<configuration>\n<add key="Username" value="someone" />\n<add key="ClearTextPassword" value="«letmein»" />\n</configuration>\n',
  'gradle.properties': 'org.gradle.jvmargs=-Xmx2g\nnexusPassword=«letmein»\n',
  '.aws/credentials':
    '[default]\naws_access_key_id = «AKIAQ7ZK2LM9XW4RT8VB»\naws_secret_access_key = «/ab/Lm9Xw4Rt8Vb3Nc6Hd1Jf5Gs0PyA+q7Zk2Lm9»\nregion = eu-west-1\n',
  'prod.tfvars': `region = "eu"\ndb_password = "«letmein»"\nextra = ["«${RANDOM}»"]\n`,
  'secrets.yaml': 'host: db\npassword: |\n  «letmein»\nport: 1\n',
  'secrets.py': 'TOKEN = read_token()\nSECRET_KEY = "«django-secret»"\n',
  'src/credentials.ts':
    "export function login() {\n  return { credentials: 'same-origin', password: 'Password is required', token: '«hunter2x»' };\n}\n",
  'application-dev.yml': 'key-serializer: org.apache.kafka.StringSerializer\npassword: «letmein»\n',
  'config/master.key': `«${HEX}»`,
  'credentials.json': '«fake-secret»\n',
  'secrets/db_password.txt': '«letmein»\n',
};

const FORMS: Record<string, (text: string) => Buffer> = {
  clean: (text) => Buffer.from(text),
  'BOM and CRLF': (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`),
  'Latin-1': (text) => Buffer.from(text, 'latin1'),
  'UTF-16': (text) => Buffer.from(`\uFEFF${text}`, 'utf16le'),
  'UTF-16, big-endian': (text) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16(),
};

async function hidden(file: string, content: string | Buffer): Promise<Buffer> {
  const scanned = scan(file, Buffer.from(content));
  return withPlaceholders(scanned, await replacementsFor(scanned));
}

const placeholderOf = async (value: string) => (await hidden('.env', `API_KEY=${value}`)).toString().slice(8);

describe('credential files', () => {
  useStateHome();

  it('are known by name, in any folder and letter case, and as backups', () => {
    const known = [
      '.ENV',
      'a/b/.env.local',
      'prod.env',
      '.env.bak',
      '.npmrc.orig',
      '.envrc',
      '.dev.vars',
      'id_ed25519',
    ];
    const more = [
      'client_secret_1.json',
      'my-service-account.json',
      'a.tfstate.backup',
      'kubeconfig',
      'app.p12',
    ];
    for (const file of [...known, ...more]) assert.ok(formatOf(file), file);
    for (const file of [
      'environment.ts',
      'id_rsa.pub',
      'keyboard.json',
      'debug.keystore',
      'docs/secrets.md',
      'secrets.test.ts',
    ])
      assert.equal(formatOf(file), undefined, file);
  });

  for (const [file, sample] of Object.entries(SAMPLES)) {
    it(`${file} loses its credentials and keeps all else, however it is saved`, async () => {
      const secrets = [...sample.matchAll(/«(.*?)»/g)].map(([, value]) => value);
      for (const [form, save] of Object.entries(FORMS)) {
        const scanned = scan(file, save(sample.replace(/[«»]/g, '')));
        assert.deepEqual(
          scanned.found.map(({ value }) => value),
          secrets,
          form,
        );
        assert.ok(scanned.found.every(({ name }) => !secrets.includes(name)));
        const replacements = await replacementsFor(scanned);
        const placeholders = replacements.map(({ placeholder }) => placeholder);
        assert.deepEqual(
          placeholders.map((it) => it.length),
          secrets.map((it) => it.length),
        );
        assert.ok(placeholders.every((it) => !secrets.includes(it)));
        const expected = save(sample.replace(/«.*?»/g, () => placeholders.shift()));
        assert.deepEqual(withPlaceholders(scanned, replacements), expected, form);
      }
    });
  }

  it('gives a placeholder the shape of its value', async () => {
    const shapes: [string, RegExp][] = [
      [`sk_test_${RANDOM}`, /^sk_test_[A-Za-z\d]{32}$/],
      [HEX, /^[\da-f]{32}$/],
      ['123456789012', /^\d{12}$/],
      ['0b1f6c1e-7a52-4c3d-9e0f-5d6a7b8c9d0e', /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-8[\da-f]{3}-[\da-f]{12}$/],
      [`base64:${RANDOM}+/abcdefghQ=`, /^base64:[A-Za-z\d]{42}A=$/],
      ['Str0ng!pass', /^(?=.*[A-Z])(?=.*[a-z])(?=.*\d)(?=.*_)\w{11}$/],
    ];
    for (const [value, shape] of shapes) assert.match(await placeholderOf(value), shape);
  });

  it('gives a value the same placeholder each time, which is another for another user', async () => {
    const first = await placeholderOf(RANDOM);
    assert.equal(await placeholderOf(RANDOM), first);
    fs.rmSync(`${process.env.TASKYARD_HOME}/placeholders`, { recursive: true });
    assert.notEqual(await placeholderOf(RANDOM), first);
  });

  it('never leaves a generated key in place, whatever it is called', async () => {
    const key = fc.tuple(
      fc.uint8Array({ minLength: 24, maxLength: 64 }),
      fc.constantFrom('hex', 'base64', 'base64url'),
    );
    const property = fc.asyncProperty(key, async ([seed, encoding]) => {
      const value = createHash('sha512').update(seed).digest().subarray(0, seed.length).toString(encoding);
      assert.ok(!(await hidden('.env', `SERVICE=${value}\n`)).includes(value.slice(-16)), value);
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it('replaces a private key by another that works, also inside JSON, and keeps a certificate', async () => {
    const pairs = [
      [generateKeyPairSync('rsa', { modulusLength: 1024 }), 'pkcs1'],
      [generateKeyPairSync('ec', { namedCurve: 'P-256' }), 'sec1'],
      [generateKeyPairSync('ed25519'), 'pkcs8'],
    ] as const;
    for (const [{ privateKey, publicKey }, type] of pairs) {
      const pem = privateKey.export({ format: 'pem', type }).toString();
      const open = publicKey.export({ format: 'pem', type: 'spki' }).toString();
      const file = (await hidden('tls.pem', open + pem)).toString();
      assert.ok(file.startsWith(open));
      const json = await hidden(
        'service-account.json',
        JSON.stringify({ private_key: pem, project_id: 'shop' }),
      );
      const account = JSON.parse(json.toString());
      assert.equal(account.project_id, 'shop');
      for (const other of [file, account.private_key].map((it) => createPrivateKey(it))) {
        assert.deepEqual(other.asymmetricKeyDetails, privateKey.asymmetricKeyDetails);
        assert.ok(!other.equals(privateKey));
      }
    }
  });

  it('replaces keys that Node cannot read by bytes of the same layout', async () => {
    const [line, store] = [
      randomBytes(48).toString('base64'),
      Buffer.concat([Buffer.of(0x30, 0), randomBytes(99)]),
    ];
    const ssh = await hidden(
      'id_rsa',
      `-----BEGIN OPENSSH PRIVATE KEY-----\n${line}\n-----END OPENSSH PRIVATE KEY-----\n`,
    );
    assert.match(ssh.toString(), /^-----BEGIN OPENSSH PRIVATE KEY-----\n[A-Za-z\d]{64}\n-----END/);
    assert.ok(!ssh.includes(line.slice(20, 40)));
    const other = await hidden('release.jks', store);
    assert.equal(other.length, store.length);
    assert.ok(!other.includes(store.subarray(10, 20)));
  });
});
