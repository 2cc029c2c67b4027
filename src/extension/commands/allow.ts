import * as z from 'zod';
import { TaskyardError } from '../../core/errors';
import { allowAndResume } from '../../core/flows/allow';
import { refusalsOf } from '../hosts';
import type { Workbench } from '../workbench';
import { pickTask, targetOf } from './targets';

const request = z.object({ host: z.string() });

/** The run panel's Allow. The page is not believed: the host must be one that the task was refused. */
export async function allowHost({ projects }: Workbench, argument: unknown): Promise<void> {
  const { project, task } = await targetOf(await pickTask(projects, argument));
  const asked = request.safeParse(argument).data?.host;
  const refusal = (await refusalsOf(task)).find(({ host }) => host === asked);
  if (refusal?.state === 'allowed') return;
  if (refusal?.state !== 'refused')
    throw new TaskyardError('usage', `That is not a host that can be allowed for ${task.record.name}.`);
  await allowAndResume(task.repository, { hosts: [refusal.host] });
  await project.refresh();
}
