import type { Ecosystem } from '../ecosystem';
import { checks } from './checks';

export const cmake: Ecosystem = {
  name: 'CMake',
  manifest: /^CMakeLists\.txt$/,
  programs: 'cmake ctest'.split(' '),
  checks,
};
