import type { spawn as nodeSpawn, SpawnOptions } from 'node:child_process';
import crossSpawn from 'cross-spawn';
import { escapedForPrintf, hasRawBytes } from '../file-names';
import { hostEnvironment } from './host';
import { windowsCall } from './windows/tools';

/** Node passes only UTF-8 as an argument, so a shell puts other bytes back. The dot keeps a final line break. */
const UNESCAPE = String.raw`
for word; do
  shift
  case $word in *\\*) word=$(printf '%b.' "$word"); word=${'$'}{word%.} ;; esac
  set -- "$@" "$word"
done
exec "$0" "$@"`;

/** Node's `spawn`, by default with the host's variables. On Windows it also starts a `.cmd` file, and opens no window. */
export const spawn = ((program: string, words: string[], options: SpawnOptions = {}) => {
  const env = options.env ?? hostEnvironment();
  if (process.platform !== 'win32' && words.some(hasRawBytes))
    return crossSpawn('sh', ['-c', UNESCAPE, program, ...words.map(escapedForPrintf)], { ...options, env });
  const call = windowsCall(program, words);
  return crossSpawn(program, call.args, { windowsHide: true, ...options, ...call.options, env });
}) as typeof nodeSpawn;
