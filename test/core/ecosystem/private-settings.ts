import assert from 'node:assert/strict';
import path from 'node:path';
import type { Ecosystem } from '../../../src/core/ecosystem/ecosystem';
import { World } from '../../support/world';

/**
 * What a row makes of a user with these files, by their paths below the checkout or "~", and these variables.
 * Nothing that a sandbox gets may hold the word SECRET.
 */
export async function readUser(row: Ecosystem, files: Record<string, string>, variables = {}) {
  const world = new World(null);
  const saved = { ...process.env };
  const useEnvironment = (env) => {
    for (const name of Object.keys(process.env)) delete process.env[name];
    Object.assign(process.env, env);
  };
  for (const [file, text] of Object.entries(files)) world.write(file.replace(/^~/, world.home), text);
  useEnvironment({ HOME: world.home, PATH: path.join(world.dir, 'bin'), ...variables });
  try {
    const { credentials = [], ...shown } = await row.settings(world.repo);
    const caches = JSON.parse(JSON.stringify(await row.caches(world.repo)).replaceAll(world.home, '~'));
    assert.doesNotMatch(JSON.stringify([shown, credentials.map(({ url }) => url)]), /SECRET/);
    const plain = (header) => header.replace(/^Basic (.*)/, (_all, login) => atob(login));
    return {
      ...shown,
      caches,
      file: (name) => shown.files.find((it) => it.path === name)?.text,
      logins: credentials.map((it) => [it.url, plain(it.authorization), ...(it.variables ?? [])].join(' ')),
    };
  } finally {
    useEnvironment(saved);
    await world.dispose();
  }
}
