import type { Ecosystem } from '../ecosystem';
import { checks } from './checks';

export const rust: Ecosystem = {
  name: 'Rust',
  manifest: /^Cargo\.toml$/,
  programs: 'cargo rustc rustfmt'.split(' '),
  checks,
};
