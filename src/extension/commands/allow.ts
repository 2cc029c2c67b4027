import * as z from 'zod';
import type { Grant } from '../../core/config/approval';
import { TaskyardError } from '../../core/errors';
import { allowAndResume, caveatsOf, grantOf } from '../../core/flows/allow';
import { hint, isSameHint, type Hint } from '../../core/hints/hint';
import { oneLine } from '../../core/text';
import { ask, notify } from '../dialogs';
import { refusalsOf } from '../hosts';
import type { Project } from '../project';
import { forEditor } from '../text';
import type { Workbench } from '../workbench';
import { withApproval } from './approval';
import { briefly } from './progress';
import { pickProject, pickTask, targetOf } from './targets';

const hostRequest = z.object({ host: z.string() });
const hintRequest = hint.pick({ kind: true, subject: true });

/** The run panel's Allow. The page is not believed: the host must be one that the task was refused. */
export async function allowHost({ projects }: Workbench, argument: unknown): Promise<void> {
  const { project, task } = await targetOf(await pickTask(projects, argument));
  const asked = hostRequest.safeParse(argument).data?.host;
  const refusal = (await refusalsOf(task)).find(({ host }) => host === asked);
  if (refusal?.state === 'allowed') return;
  if (refusal?.state !== 'refused')
    throw new TaskyardError('usage', `That is not a host that can be allowed for ${task.record.name}.`);
  await allowIn(project, { hosts: [refusal.host] });
}

/** The same for a hint, which must be one that the task has now. */
export async function allowHint({ projects }: Workbench, argument: unknown): Promise<void> {
  const { project, view } = await pickTask(projects, argument);
  const asked = hintRequest.safeParse(argument).data;
  const found = asked && view.hints.find((it) => isSameHint(it, asked));
  if (!found) throw new TaskyardError('usage', `${view.name} no longer has that hint.`);
  await allowIn(project, grantOf([found]));
}

export async function allowNoChecks({ projects }: Workbench, argument: unknown): Promise<void> {
  await allowIn(await pickProject(projects, argument), { noChecks: true });
  notify('Information', 'As long as no check is found, tasks of this repository land unverified.');
}

/** Gives whether the user allowed them. */
export async function askToAllow(project: Project, question: string, hints: Hint[]): Promise<boolean> {
  const list = hints.map(({ message }) => `• ${oneLine(message)}`).join('\n');
  const detail = `${list}\n\nWhat you allow holds for every task of this repository.`;
  if (!(await ask(question, detail, 'Allow and Check Again'))) return false;
  await allowIn(project, grantOf(hints));
  return true;
}

async function allowIn(project: Project, grant: Grant): Promise<void> {
  const { repository } = project;
  const caveats = await withApproval(repository, () => caveatsOf(repository, grant));
  const { problems } = await briefly('Allowing', () => allowAndResume(repository, grant));
  await project.refresh();
  for (const warning of [...caveats, ...problems]) notify('Warning', forEditor(warning));
}
