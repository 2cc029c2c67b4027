import type { Config } from '../config/config';
import { TaskyardError } from '../errors';
import { findHost } from '../host/hosts';
import { hostName } from '../host/schema';
import { requireFreeForSandbox } from '../launcher/guard';
import { findLauncher, refuseCloud, requireInstalled } from '../launcher/launcher';
import { updateTask, type Task } from '../task/task';
import { abandonCloudJob } from './elsewhere/cloud';
import { requireConsent } from './elsewhere/consent';
import { leaveRewritten } from './elsewhere/sending';
import { abandonSpell } from './elsewhere/spell';
import { crewOf, makePlan } from './plan';

/** Makes a task ready to start where it is to run. To start it elsewhere is to give up its open spell. */
export async function admit(task: Task, config: Config, options: { refreeze: boolean }): Promise<void> {
  const { choices, spell } = task.record;
  const host = hostName(choices);
  if (spell && spell.host === host) return updateTask(task, { spell: { ...spell, isStopping: undefined } });
  if (host) await admitThere(task, config, host);
  await abandonSpell(task);
  if (host) await makePlan(task, options);
  else await admitHere(task, config, options);
}

/** Settles the launcher and the plan of a task that this machine runs. A refusal here reaches the user at once. */
export async function admitHere(task: Task, config: Config, { refreeze = false } = {}): Promise<void> {
  const launcher = await findLauncher(config, task.record.choices.launcher);
  await updateTask(task, ({ choices }) => ({ choices: { ...choices, launcher: launcher.name } }));
  const { sandbox, delivery } = await makePlan(task, { refreeze });
  if (task.record.cloud?.launcher !== launcher.name) await abandonCloudJob(task);
  if (launcher.agent.isInCloud) {
    if (task.record.team ?? task.record.tool ?? task.record.order) refuseCloud(launcher);
    requireInstalled(launcher);
    if (!task.record.cloud) await leaveRewritten(task);
    return requireConsent(task, `the remote ${delivery.remote}, and to ${launcher.name}`);
  }
  // A container has programs of its own.
  if (sandbox !== 'devcontainer') requireInstalled(launcher);
  // The supervisor does both again.
  await crewOf(task);
  if (sandbox !== 'none') await requireFreeForSandbox(launcher.stateDir);
}

/** The same for a task that a host runs. Its launcher is one of the host's, so only that can refuse it. */
export async function admitThere(task: Task, config: Config, name: string): Promise<void> {
  const { remote } = findHost(config, name);
  await leaveRewritten(task);
  if (remote) await requireConsent(task, `the remote ${remote}`);
}

export function notOnHost(): TaskyardError {
  return new TaskyardError(
    'usage',
    'A team, and a call of a tool, run on this machine only. Leave the host out.',
  );
}
