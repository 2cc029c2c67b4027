import { readHistory, readRequests } from '../../task/history';
import type { Task } from '../../task/task';
import { vendorOf } from '../../team/quorum';
import { briefAgent } from '../brief';
import { allowDelegation } from '../children/delegate';
import type { Crew } from '../plan';
import { stageOf } from '../runs';
import { prepareWork, withWorkspace, type Shift } from '../work';
import { commitWork, UNFINISHED } from './commit';
import { asToolError } from './failure';
import { toolOf, updateTool, type ToolJob } from './tool';
import { TOOLS } from './tools';

/** The job of a tool's task, in place of `doTask`. */
export async function doToolTask(task: Task, crew: Crew, shift: Shift): Promise<void> {
  const { name, settings, options } = toolOf(task);
  const { config } = crew;
  const launcher = { ...crew.launcher, model: settings.model ?? crew.launcher.model };
  const model = { id: launcher.model ?? 'default', vendor: vendorOf(launcher), api: launcher.agentName };
  await updateTool(task, () => ({ model, stage: 'setup', phases: [], warnings: [], problem: undefined }));
  const { signal } = shift;
  await withWorkspace(task, { launcher, signal }, async (sandbox, collected) => {
    const stage = await stageOf(task, sandbox, launcher);
    await allowDelegation(task, config, stage, shift.slot);
    const [tool, scene] = [TOOLS[name], { task, sandbox, signal }];
    const { requests } = tool.needsSetup
      ? (await prepareWork(scene, collected)).briefing
      : await briefAgent(scene, await readRequests(task, collected.tip.id));
    const job: ToolJob = { ...shift, task, stage, config, requests, options: tool.options.parse(options) };
    try {
      await tool.work(job);
    } catch (error) {
      await keepUnfinished(job);
      throw asToolError(error);
    }
  });
}

async function keepUnfinished(job: ToolJob): Promise<void> {
  const { tip } = await readHistory(job.task);
  await commitWork(job, { onto: tip.id, message: UNFINISHED + job.task.record.title });
}
