import assert from 'node:assert/strict';
import { python } from '../../../src/core/ecosystem/python/python';
import { readUser } from './private-settings';

describe("Poetry's settings in a sandbox", () => {
  it("open the user's repositories only, and give the login and certificate of a project's source", async () => {
    const user = await readUser(python, {
      '~/.config/pypoetry/config.toml': '[repositories.a]\nurl = "https://me:SECRET-1@a.test/simple"\n',
      '~/.config/pypoetry/auth.toml': [
        '[http-basic.b]\nusername = "me"\npassword = "SECRET-2"',
        '[certificates.a]\ncert = false',
        '[certificates.b]\ncert = "/data/company.pem"',
      ].join('\n'),
      'pyproject.toml': '[[tool.poetry.source]]\nname = "b"\nurl = "https://b.test/simple"\n',
    });
    assert.deepEqual(user.registries, ['https://a.test/simple']);
    assert.deepEqual(user.logins, ['https://b.test/ me:SECRET-2']);
    assert.deepEqual(user.certificateFiles, ['/data/company.pem']);
  });
});
