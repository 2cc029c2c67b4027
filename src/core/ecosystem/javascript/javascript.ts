import type { Ecosystem } from '../ecosystem';
import { checks } from './checks';

export const javascript: Ecosystem = {
  name: 'JavaScript',
  manifest: /^package\.json$/,
  programs: 'node npm npx pnpm yarn bun deno jest vitest mocha eslint tsc'.split(' '),
  checks,
};
