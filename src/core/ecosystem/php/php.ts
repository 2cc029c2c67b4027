import type { Ecosystem } from '../ecosystem';
import { checks } from './checks';
import { caches, settings } from './composer';
import { install } from './install';

export const php: Ecosystem = {
  name: 'PHP',
  manifest: /^composer\.json$/,
  programs: 'php composer phpunit phpstan'.split(' '),
  checks,
  install,
  caches,
  registries: ['repo.packagist.org', 'packagist.org'],
  settings,
  variables: /^(COMPOSER_(MEMORY_LIMIT|PROCESS_TIMEOUT|ROOT_VERSION|IGNORE_PLATFORM_REQS?)|XDEBUG_MODE)$/,
  network: ({ certificates }): Record<string, string> =>
    certificates ? { COMPOSER_CAFILE: certificates.bundle } : {},
};
