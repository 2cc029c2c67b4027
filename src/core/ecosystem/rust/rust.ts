import type { Cache, Ecosystem, Install } from '../ecosystem';
import type { Project } from '../project';
import { firstPath } from '../user';
import { checks } from './checks';
import { cargoHome, readConfig, settings } from './settings';

export const rust: Ecosystem = {
  name: 'Rust',
  manifest: /^Cargo\.toml$/,
  programs: 'cargo rustc rustfmt'.split(' '),
  checks,
  install,
  caches,
  registries: ['index.crates.io', 'static.crates.io'],
  settings,
  variables:
    /^(RUST(DOC)?FLAGS|CARGO_(INCREMENTAL|ENCODED_RUSTFLAGS|BUILD_(RUSTFLAGS|TARGET)|PROFILE_\w+|TARGET_\w+_(RUSTFLAGS|LINKER)))$/,
  network: ({ certificates }) => ({ ...(certificates && { CARGO_HTTP_CAINFO: certificates.bundle }) }),
};

function install(project: Project): Promise<Install | undefined> {
  const prefetch: Install = {
    command: 'cargo fetch --locked',
    advice: 'cargo fetch',
    inputs: /^Cargo\.lock$/,
    outputs: ['registry', 'git'].map((part) => `"\${CARGO_HOME:-$HOME/.cargo}/${part}"`),
    isPrefetch: true,
  };
  return Promise.resolve(project.has('Cargo.lock') ? prefetch : undefined);
}

/** cargo compiles a dependency anew if its path has changed, so its home folder has to be the user's. */
async function caches(): Promise<Cache[]> {
  const target = process.env.CARGO_TARGET_DIR || (await readConfig()).build['target-dir'];
  const isShared = typeof target === 'string' && /^[/~]/.test(target);
  return [
    { folder: cargoHome(), parts: ['registry', 'git', 'bin'], variables: ['CARGO_HOME'] },
    ...(isShared ? [{ folder: firstPath(target), variables: ['CARGO_TARGET_DIR'] }] : []),
  ];
}
