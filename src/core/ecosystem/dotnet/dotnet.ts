import type { Ecosystem } from '../ecosystem';
import { checks } from './checks';

export const dotnet: Ecosystem = {
  name: '.NET',
  manifest: /\.(slnx?|[cf]sproj)$/,
  programs: 'dotnet'.split(' '),
  checks,
};
