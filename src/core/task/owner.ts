import { rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Problem } from '../agent/events';
import { TaskyardError } from '../errors';
import { endFamily, familiesOf } from '../process/family';
import { identify, isAlive } from '../process/identity';
import { recordInterruption } from '../run/folder';
import { settleGuests } from '../run/scratch';
import { exists } from '../store/files';
import { withCurrentLanding } from './landed';
import { isActive, type OpenSpell, type TaskRecord } from './record';
import { taskFolder, updateTask, workspaceOf, type Task } from './task';

const PATIENCE_MS = 5000;

export const INTERRUPTED: Problem = {
  category: 'interrupted',
  message:
    "The task's supervisor ended without finishing. The agent's files are kept; start the task again to go on.",
};

export function openSpellText(name: string, { host }: OpenSpell): string {
  return `${name} may still be running on ${host}. Run "taskyard start ${name}" to catch up with it, or add "--host local" to give that up and start it here.`;
}

export async function liveOwner({ owner }: TaskRecord): Promise<TaskRecord['owner']> {
  return owner && (await isAlive(owner)) ? owner : undefined;
}

/** Runs `action` as the task's only owner. Its signal fires on Stop. `action` may hand the task on to a supervisor. */
export async function whileOwning<T>(task: Task, action: (signal: AbortSignal) => Promise<T>): Promise<T> {
  await claim(task);
  try {
    return await withStopSignal(task, action);
  } finally {
    await updateTask(task, ({ owner }) =>
      owner?.pid === process.pid ? { owner: undefined, step: undefined } : {},
    );
  }
}

/** As `whileOwning`, for those of `tasks` that can be had, in their order. A Stop of any of them fires the signal. */
export function whileOwningAll(
  tasks: Task[],
  onRefused: (task: Task, error: unknown) => void,
  action: (owned: Task[], signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const signals = new Map<Task, AbortSignal>();
  const own = async ([task, ...rest]: Task[]): Promise<void> => {
    if (!task)
      return action(
        tasks.filter((it) => signals.has(it)),
        AbortSignal.any([...signals.values()]),
      );
    try {
      await whileOwning(task, (signal) => {
        signals.set(task, signal);
        return own(rest);
      });
    } catch (error) {
      if (signals.has(task)) throw error;
      onRefused(task, error);
      await own(rest);
    }
  };
  // Always in one order, so that two commands never hold a task each and wait for the other's.
  return own(tasks.toSorted((a, b) => (a.id < b.id ? -1 : 1)));
}

async function claim(task: Task): Promise<void> {
  for (const started = Date.now(); ; await sleep(100)) {
    const holder = await tryClaim(task);
    if (!holder) return;
    // Another command, such as a diff, is usually done in a moment.
    if (holder.role === 'command' && Date.now() - started < PATIENCE_MS) continue;
    const { name, step, state } = task.record;
    throw new TaskyardError(
      'busy',
      `${name} is busy (${step ?? state}). Wait for it, or run "taskyard stop ${name}".`,
    );
  }
}

async function tryClaim(task: Task): Promise<TaskRecord['owner']> {
  let holder: TaskRecord['owner'];
  await updateTask(task, async (record) => {
    holder = await liveOwner(record);
    if (holder) return {};
    // Without a sandbox, a dead owner's commands live on.
    if (record.owner) await endFamily(familiesOf(record.owner));
    await rm(stopFile(task), { force: true });
    const owner = { ...(await identify(process.pid)), role: 'command' as const };
    // A host's runs did not end with the process that followed them.
    if (!isActive(record.state) || record.spell)
      return { ...(await withCurrentLanding(task)), owner, step: undefined };
    await settleGuests(workspaceOf(task));
    // A team's agents run side by side.
    const open = record.runs.slice(record.team ? 0 : -1);
    for (const run of [...open, ...record.children]) await recordInterruption(run);
    return { owner, step: undefined, state: 'interrupted', problem: INTERRUPTED };
  });
  return holder;
}

/** A file in place of a signal, as the owner may be the editor itself. */
export function requestStop(task: Task): Promise<void> {
  return writeFile(stopFile(task), '');
}

export async function withStopSignal<T>(task: Task, action: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const stopped = new TaskyardError('stopped', `${task.record.name} was stopped. Its work so far is kept.`);
  const timer = setInterval(
    () => void exists(stopFile(task)).then((found) => found && controller.abort(stopped)),
    150,
  );
  try {
    return await action(controller.signal);
  } catch (error) {
    throw controller.signal.aborted && error instanceof Error && error.name === 'AbortError'
      ? stopped
      : error;
  } finally {
    clearInterval(timer);
  }
}

function stopFile(task: Task): string {
  return path.join(taskFolder(task), 'stop');
}
