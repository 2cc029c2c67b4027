import type { Ecosystem } from '../ecosystem';
import { ccache } from '../user';
import { checks } from './checks';

export const make: Ecosystem = {
  name: 'Make',
  manifest: /^(GNUm|[Mm])akefile$/,
  programs: 'make gmake'.split(' '),
  checks,
  caches: () => Promise.resolve([ccache()]),
  variables: /^(CC|CXX|(C|CXX|CPP|LD)FLAGS|PKG_CONFIG_PATH)$/,
};
