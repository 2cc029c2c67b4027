import type { Ecosystem } from '../ecosystem';
import { checks } from './checks';

export const make: Ecosystem = {
  name: 'Make',
  manifest: /^(GNUm|[Mm])akefile$/,
  programs: 'make gmake'.split(' '),
  checks,
};
