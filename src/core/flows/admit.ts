import type { Config } from '../config/config';
import { requireFreeForSandbox } from '../launcher/guard';
import { findLauncher, requireInstalled } from '../launcher/launcher';
import { updateTask, type Task } from '../task/task';
import { crewOf, makePlan } from './plan';

/** Settles the launcher and the plan of a task that this machine runs. A refusal here reaches the user at once. */
export async function admitHere(task: Task, config: Config, { refreeze = false } = {}): Promise<void> {
  const launcher = await findLauncher(config, task.record.choices.launcher);
  await updateTask(task, ({ choices }) => ({ choices: { ...choices, launcher: launcher.name } }));
  const { sandbox } = await makePlan(task, { refreeze });
  // A container has programs of its own.
  if (sandbox !== 'devcontainer') requireInstalled(launcher);
  // The supervisor does both again.
  await crewOf(task);
  if (sandbox !== 'none') await requireFreeForSandbox(launcher.stateDir);
}
