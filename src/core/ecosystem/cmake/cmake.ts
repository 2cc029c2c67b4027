import type { Ecosystem } from '../ecosystem';
import { ccache } from '../user';
import { checks } from './checks';

export const cmake: Ecosystem = {
  name: 'CMake',
  manifest: /^CMakeLists\.txt$/,
  programs: 'cmake ctest'.split(' '),
  checks,
  caches: () => Promise.resolve([ccache()]),
  variables: /^CMAKE_(GENERATOR|BUILD_(TYPE|PARALLEL_LEVEL)|PREFIX_PATH|\w+_COMPILER_LAUNCHER)$/,
};
