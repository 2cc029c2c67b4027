import type { Ecosystem } from '../ecosystem';
import { checks } from './checks';

export const go: Ecosystem = {
  name: 'Go',
  manifest: /^go\.(mod|work)$/,
  programs: 'go gofmt golangci-lint gotestsum staticcheck'.split(' '),
  checks,
};
