import type { Config } from '../../config/config';
import { teamSettings } from '../../config/team';
import { listLaunchers, loginState, requireInstalled } from '../../launcher/launcher';
import type { Task } from '../../task/task';
import { readRoles } from '../../team/roles';
import { equipFor, planOf, type Crew } from '../plan';
import type { Shift } from '../work';
import { teamOf, type Team } from './stage';

/** The task's own launcher leads. The others are those that the user named, else the config's, else all that are ready. */
export async function assemble(task: Task, { launcher: lead, config }: Crew, shift: Shift): Promise<Team> {
  const plan = await planOf(task);
  const settings = plan.team ?? teamSettings.parse({});
  const { launchers: named } = teamOf(task);
  const names = named.length > 0 ? named : (settings.launchers ?? (await readyLaunchers(config)));
  const launchers: Team['launchers'] = [lead];
  for (const name of new Set(names)) {
    // To disable a launcher is the way to take it off a team that is at work.
    if (name === lead.name || (await listLaunchers(config, name))[0]?.enabled === false) continue;
    const launcher = await equipFor(task, config, name, false);
    // A container has programs of its own.
    if (plan.sandbox !== 'devcontainer') requireInstalled(launcher);
    launchers.push(launcher);
  }
  return { ...shift, task, config, settings, launchers, roles: await readRoles(task.repository.root) };
}

async function readyLaunchers(config: Config): Promise<string[]> {
  const usable = (await listLaunchers(config)).filter(({ installed, enabled }) => installed && enabled);
  const states = await Promise.all(usable.map(loginState));
  return usable.filter((_launcher, index) => states[index] !== 'missing').map(({ name }) => name);
}
