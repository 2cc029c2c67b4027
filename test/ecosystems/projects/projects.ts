import { BUILDS } from './builds';
import { DOTNET } from './dotnet';
import { GO } from './go';
import { JAVASCRIPT } from './javascript';
import { GRADLE, MAVEN } from './jvm';
import { COMPOSER } from './php';
import { PYTHON } from './python';
import { BUNDLER } from './ruby';
import { RUST } from './rust';

/** One small real project for each package manager and build tool. */
export const PROJECTS = [
  ...JAVASCRIPT,
  ...PYTHON,
  GO,
  RUST,
  MAVEN,
  GRADLE,
  DOTNET,
  BUNDLER,
  COMPOSER,
  ...BUILDS,
];
