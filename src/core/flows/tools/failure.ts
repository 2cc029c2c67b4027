import { asTaskyardError, TaskyardError } from '../../errors';
import { ForgeError } from '../../forge/errors';

/** agent-fox tells a forge's failure from a model's, which the other commands do not. */
export function asToolError(error: unknown): TaskyardError {
  if (!(error instanceof ForgeError) || error.exitCode !== 1) return asTaskyardError(error);
  return new TaskyardError(error.isAuth ? 'auth' : 'forge', error.message, { cause: error });
}
