import type { Ecosystem } from '../ecosystem';
import { checks } from './checks';

export const php: Ecosystem = {
  name: 'PHP',
  manifest: /^composer\.json$/,
  programs: 'php composer phpunit phpstan'.split(' '),
  checks,
};
