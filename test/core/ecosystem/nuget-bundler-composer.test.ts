import assert from 'node:assert/strict';
import { dotnet } from '../../../src/core/ecosystem/dotnet/dotnet';
import { php } from '../../../src/core/ecosystem/php/php';
import { ruby } from '../../../src/core/ecosystem/ruby/ruby';
import { readUser } from './private-settings';

describe("NuGet's settings in a sandbox", () => {
  it('keep the sources, and lose passwords and API keys', async () => {
    const files = {
      '~/.nuget/NuGet/NuGet.Config': `<configuration>
        <config><add key="globalPackagesFolder" value="/data/nuget" /><add key="http_proxy.password" value="SECRET" /></config>
        <packageSources><clear /><add key="Our feed" value="https://a.test/v3/index.json" /><add key="local" value="../feed" /></packageSources>
        <packageSourceCredentials><Our_x0020_feed>
          <add key="Username" value="me" /><add key="ClearTextPassword" value="%FEED_TOKEN%" />
        </Our_x0020_feed></packageSourceCredentials>
        <apikeys><add key="https://a.test" value="SECRET" /></apikeys>
      </configuration>`,
      'NuGet.config':
        '<configuration><packageSources><add key="b" value="https://b.test/index.json" /></packageSources></configuration>',
    };
    const variables = {
      FEED_TOKEN: 'SECRET-1',
      NuGetPackageSourceCredentials_b: 'Username=you;Password=SECRET-2',
    };
    const user = await readUser(dotnet, files, variables);
    assert.deepEqual(user.registries, ['https://a.test/v3/index.json']);
    assert.deepEqual(user.logins, [
      'https://a.test me:SECRET-1 FEED_TOKEN',
      'https://b.test you:SECRET-2 NuGetPackageSourceCredentials_b',
    ]);
    assert.match(user.file('.nuget/NuGet/NuGet.Config'), /<clear>[^]*key="Our feed"/);
    assert.deepEqual(
      user.caches.map(({ folder }) => folder),
      ['/data/nuget', '~/.local/share/NuGet/http-cache', '~/.nuget/feed'],
    );
  });
});

describe("Bundler's settings in a sandbox", () => {
  it('keep mirrors, and give only the logins of the sources that the project has', async () => {
    const files = {
      '~/.bundle/config': [
        '---',
        'BUNDLE_JOBS: "4"',
        'BUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: "https://me:SECRET-1@a.test/gems"',
        'BUNDLE_MY___GEMS__TEST: "me:SECRET%402"',
        'BUNDLE_UNUSED__TEST: "me:SECRET"\r\n',
      ].join('\r\n'),
      Gemfile: 'source "https://my-gems.test"\ngem "x", source: "https://c.test/pro"\n',
    };
    const user = await readUser(ruby, files, { BUNDLE_C__TEST: 'SECRET-3' });
    assert.equal(
      user.file('.bundle/config'),
      '---\nBUNDLE_JOBS: "4"\nBUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: "https://a.test/gems"\n',
    );
    assert.deepEqual(user.registries, ['https://a.test/gems']);
    assert.deepEqual(user.logins, [
      'https://a.test/gems me:SECRET-1',
      'https://my-gems.test/ me:SECRET@2',
      'https://c.test/pro/ SECRET-3: BUNDLE_C__TEST',
    ]);
  });
});

describe("Composer's settings in a sandbox", () => {
  it('keep repositories, and send a token for GitHub only to the repository that the project names', async () => {
    const options = { http: { header: ['X-Token: SECRET'] } };
    const user = await readUser(php, {
      '~/.composer/config.json': JSON.stringify({
        repositories: { ours: { type: 'composer', url: 'https://a.test', options }, 'packagist.org': false },
        config: { 'process-timeout': 900, 'github-oauth': { 'github.com': 'SECRET-2' } },
      }),
      '~/.composer/auth.json': JSON.stringify({ bearer: { 'a.test': 'SECRET-1', 'unused.test': 'SECRET' } }),
      'composer.json': JSON.stringify({
        repositories: [{ type: 'vcs', url: 'https://github.com/us/lib.git' }],
      }),
    });
    assert.deepEqual(JSON.parse(user.file('.composer/config.json')), {
      repositories: { ours: { type: 'composer', url: 'https://a.test' }, 'packagist.org': false },
      config: { 'process-timeout': 900 },
    });
    assert.deepEqual(user.logins, [
      'https://a.test Bearer SECRET-1',
      'https://api.github.com/repos/us/lib token SECRET-2',
    ]);
    assert.deepEqual(user.registries, [
      'https://a.test',
      'https://api.github.com',
      'https://codeload.github.com',
    ]);
  });

  it('open no host for a project without Composer', async () => {
    assert.deepEqual((await readUser(php, { '~/.composer/config.json': '{' })).registries, []);
  });
});
