import { setTimeout as sleep } from 'node:timers/promises';
import { stayWith, type Child } from '../../delegation/children';
import { companionPrompt } from '../../environment/companions';
import { TaskyardError } from '../../errors';
import type { Launcher } from '../../launcher/launcher';
import type { Handler } from '../../run/channel';

const MAX_AT_ONCE = 4;
const TICK_MS = 200;

/** A call to a companion is a child run that the caller waits for. */
export function companionHandler(
  caller: Launcher,
  start: (launcher: string, prompt: string) => Promise<Child>,
): Handler {
  let running = 0;
  return async ({ args: [name = '', ...words], stdin, signal, standBy }) => {
    if (!caller.equipment?.companions.includes(name))
      throw new TaskyardError('usage', `${caller.name} has no companion "${name}".`);
    standBy();
    while (running >= MAX_AT_ONCE) await sleep(TICK_MS, undefined, { signal });
    running++;
    try {
      const { answer, problem } = await stayWith(await start(name, companionPrompt(words) || stdin), signal);
      if (problem) throw new TaskyardError(problem.category, problem.message);
      return `${answer}\n`;
    } finally {
      running--;
    }
  };
}
