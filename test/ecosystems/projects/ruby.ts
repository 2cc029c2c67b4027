import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { needProgram } from '../../support/tools';
import { AUTHORITY, type Project } from '../support/project';
import { digest, inFolder, PACKAGES, RELEASES, type Files, type Registry } from '../support/registry';

function gem({ name, version, word }) {
  const files = {
    [`lib/${name}.rb`]: `${name.toUpperCase()} = "${word}"\n`,
    'it.gemspec': `Gem::Specification.new("${name}", "${version}") { |it| it.summary = "A word"; it.authors = ["Test"]; it.files = ["lib/${name}.rb"] }`,
  };
  return inFolder(files, (cwd) => {
    execFileSync('gem', ['build', 'it.gemspec', '-o', 'it.gem'], { cwd, stdio: 'pipe' });
    return fs.readFileSync(path.join(cwd, 'it.gem'));
  });
}

/** A compact index. */
function publish(): Files {
  const files = {};
  for (const release of RELEASES) {
    const { name, version } = release;
    const content = (files[`/gems/${name}-${version}.gem`] = gem(release));
    files[`/info/${name}`] =
      `${files[`/info/${name}`] ?? '---\n'}${version} |checksum:${digest('sha256', content)}\n`;
  }
  const lines = Object.entries(PACKAGES).map(
    ([name, versions]) => `${name} ${versions.join()} ${digest('md5', files[`/info/${name}`])}\n`,
  );
  return { ...files, '/versions': `created_at: 2020-01-01T00:00:00Z\n---\n${lines.join('')}` };
}

function sources(packages: string[], expected: string) {
  const requires = packages.map((name) => `require "${name}"\n`).join('');
  return {
    'lib/words.rb': `${requires}WORDS = [${packages.join(', ').toUpperCase()}].join(", ")\n`,
    'test/words_test.rb': `require "words"\nabort WORDS unless WORDS == "${expected}"\n`,
  };
}

function settings({ url, token }: Registry, world) {
  const lines = ['---', `BUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: "${url}"`];
  if (token) {
    world.env.https_proxy = world.env.http_proxy = world.env.HTTPS_PROXY;
    lines.push(`BUNDLE_PACKAGES__EXAMPLE__TEST: "me:${token}"`);
    lines.push(`BUNDLE_SSL_CA_CERT: "${path.join(world.home, AUTHORITY)}"`);
    world.env.SSL_CERT_FILE = path.join(world.home, AUTHORITY);
  }
  return { '.bundle/config': `${lines.join('\n')}\n` };
}

export const BUNDLER: Project = {
  name: 'Bundler',
  tools(world, context) {
    for (const program of ['ruby', 'bundle', 'rake']) needProgram(context, program);
    world.env.GEM_HOME = path.join(world.home, 'gems');
  },
  files: {
    // Rake comes with Ruby.
    Gemfile: 'source "https://rubygems.org"\n\ngem "rake"\ngem "alpha", "1.0.0"\n',
    Rakefile: 'require "rake/testtask"\n\nRake::TestTask.new(:test) { |it| it.pattern = "test/*_test.rb" }\n',
  },
  sources,
  install: 'bundle install',
  checks: ['bundle exec rake test'],
  dependencies: {
    publish,
    settings,
    stores: ['gems', '.bundle'],
    add: 'bundle add beta',
    advice: 'bundle install',
    further: {
      remove: 'bundle remove alpha; bundle install',
      upgrade: 'sed -i s/1.0.0/1.1.0/ Gemfile; bundle install',
      isRemote: true,
    },
  },
};
