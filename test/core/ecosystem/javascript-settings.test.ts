import assert from 'node:assert/strict';
import { settings } from '../../../src/core/ecosystem/javascript/settings';
import { useWorlds } from '../../support/world';

describe("what a sandbox gets of the user's JavaScript settings", () => {
  const makeWorld = useWorlds();
  const before = { ...process.env };
  afterEach(() => {
    delete process.env.npm_config_userconfig;
    Object.assign(process.env, before);
  });

  function read(files: Record<string, string>) {
    const world = makeWorld({}, null);
    for (const [file, text] of Object.entries(files)) world.write(`../home/${file}`, text);
    Object.assign(process.env, { HOME: world.home, npm_config_userconfig: world.path('../home/.npmrc') });
    return settings(world.repo);
  }

  const cases = [
    ['.npmrc', 'manage-package-manager-versions=false', 'init-author-email=me@example.com'],
    ['.npmrc', 'link-workspace-packages=true', '//example.com/:_authToken=secret'],
    ['.yarnrc', 'ignore-engines true', 'email me@example.com'],
    ['.yarnrc', '--install.ignore-engines true', '--install.otp 123456'],
  ];
  for (const [file, kept, dropped] of cases) {
    it(`has "${kept}" of ${file}, and not "${dropped}"`, async () => {
      const { files } = await read({ [file]: `${dropped}\n${kept}\n` });
      assert.equal(files.find((it) => it.path === file).text, `${kept}\n`);
    });
  }

  it('turns off telemetry, which would show as a refused host', async () => {
    const { variables } = await read({});
    assert.deepEqual([variables.TURBO_TELEMETRY_DISABLED, variables.YARN_ENABLE_TELEMETRY], ['1', '0']);
  });
});
