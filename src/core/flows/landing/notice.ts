import path from 'node:path';
import * as z from 'zod';
import { loadConfig } from '../../config/config';
import type { Repository } from '../../git/repository';
import { readRecordIfWhole, writeRecord } from '../../store/records';
import { TASKS_FOLDER } from '../../task/format';
import { clip } from '../../text';

const noticed = z.object({ isTold: z.boolean() });

/** What to say before a landing or a push, until a task's text has left its branch in this repository. */
export async function taskTextNotice(repository: Repository): Promise<string | undefined> {
  if ((await readRecordIfWhole(noticeFile(repository), noticed))?.isTold) return undefined;
  if ((await loadConfig(repository)).land?.taskFile === false) return undefined;
  return (
    `The task's text is committed with its work, under ${TASKS_FOLDER}/, where all who read this repository can see it. ` +
    'To keep it out, set "land": {"taskFile": false} in the config.'
  );
}

/** Only once that has happened: after a refusal or a cancellation, the next try is still the first. */
export function noteTaskTextLanded(repository: Repository): Promise<void> {
  return writeRecord(noticeFile(repository), { isTold: true }, { canBeLost: true });
}

function noticeFile({ stateDir }: Repository): string {
  return path.join(stateDir, 'task-text.json');
}

/** What the user should know or do after these landings, a sentence each. */
export function landingAdvice(landings: { install?: string[]; rewritten?: string[] }[]): string[] {
  const files = [...new Set(landings.flatMap(({ rewritten = [] }) => rewritten))];
  const commands = [...new Set(landings.flatMap(({ install = [] }) => install))];
  return [
    ...(files.length > 0 ? [`The pre-commit hook changed ${clip(files.join(', '), 300)}.`] : []),
    ...(commands.length > 0
      ? [`The dependencies changed. To install them, run ${commands.map((it) => `"${it}"`).join(' and ')}.`]
      : []),
  ];
}
