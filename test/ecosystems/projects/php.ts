import path from 'node:path';
import { needProgram } from '../../support/tools';
import { AUTHORITY, type Project } from '../support/project';
import { digest, RELEASES, zip, type Files, type Registry } from '../support/registry';

const json = (value) => `${JSON.stringify(value, undefined, 4)}\n`;

function publish({ url }: Registry): Files {
  const [files, packages] = [{}, {}];
  for (const { name, version, word } of RELEASES) {
    const manifest = { name: `example/${name}`, version, autoload: { files: ['word.php'] } };
    const file = `/dists/${name}-${version}.zip`;
    files[file] = zip({ 'composer.json': json(manifest), 'word.php': `<?php const ${name} = "${word}";\n` });
    const dist = { type: 'zip', url: url + file, shasum: digest('sha1', files[file]) };
    (packages[manifest.name] ??= []).push({ ...manifest, dist });
  }
  for (const [name, versions] of Object.entries(packages))
    files[`/p2/${name}.json`] = json({ packages: { [name]: versions } });
  return { ...files, '/packages.json': json({ 'metadata-url': '/p2/%package%.json' }) };
}

function sources(packages: string[], expected: string) {
  return {
    'src/words.php': `<?php\nreturn implode(", ", [${packages.join(', ')}]);\n`,
    'tests/words.php': `<?php
require "vendor/autoload.php";
$words = require "src/words.php";
echo $words;
exit($words === "${expected}" ? 0 : 1);
`,
  };
}

function settings({ url, token }: Registry, world) {
  const repositories = [{ type: 'composer', url }, { 'packagist.org': false }];
  const config = token ? { cafile: path.join(world.home, AUTHORITY) } : { 'secure-http': false };
  const auth = { 'http-basic': { [new URL(url).host]: { username: 'me', password: token } } };
  return {
    '.config/composer/config.json': json({ repositories, config }),
    ...(token && { '.config/composer/auth.json': json(auth) }),
  };
}

export const COMPOSER: Project = {
  name: 'Composer',
  tools(world, context) {
    for (const program of ['composer', 'zip']) needProgram(context, program);
    // Composer follows the XDG layout only where such a variable is set.
    world.env.XDG_CACHE_HOME = path.join(world.home, '.cache');
    world.env.COMPOSER_ALLOW_SUPERUSER = '1';
  },
  files: {
    'composer.json': json({
      require: { 'example/alpha': '1.0.0' },
      scripts: { test: 'php tests/words.php' },
    }),
    '.gitignore': 'vendor/\n',
  },
  sources,
  install: 'composer update --no-interaction',
  checks: ['composer run-script test'],
  dependencies: {
    publish,
    settings,
    stores: ['.cache/composer'],
    add: 'composer require --no-interaction example/beta',
    advice: 'composer install',
    further: {
      remove: 'composer remove --no-interaction example/alpha',
      upgrade: 'composer require --no-interaction example/alpha:1.1.0',
      isRemote: true,
    },
  },
};
