import { BUILDS } from './builds';
import { GO } from './go';
import { JAVASCRIPT } from './javascript';
import { PYTHON } from './python';
import { RUST } from './rust';

/** One small real project for each package manager and build tool. */
export const PROJECTS = [...JAVASCRIPT, ...PYTHON, GO, RUST, ...BUILDS];
