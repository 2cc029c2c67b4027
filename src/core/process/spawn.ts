import type { spawn as nodeSpawn, SpawnOptions } from 'node:child_process';
import crossSpawn from 'cross-spawn';
import { hostEnvironment } from './host';
import { windowsCall } from './windows/tools';

/** Node's `spawn`, by default with the host's variables. On Windows it also starts a `.cmd` file, and opens no window. */
export const spawn = ((program: string, words: string[], options: SpawnOptions = {}) => {
  const env = options.env ?? hostEnvironment();
  const call = windowsCall(program, words);
  return crossSpawn(program, call.args, { windowsHide: true, ...options, ...call.options, env });
}) as typeof nodeSpawn;
