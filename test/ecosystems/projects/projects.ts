import { JAVASCRIPT } from './javascript';

/** One small real project for each package manager and build tool. */
export const PROJECTS = [...JAVASCRIPT];
