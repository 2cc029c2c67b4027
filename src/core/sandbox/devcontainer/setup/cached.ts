import { open, stat } from 'node:fs/promises';
import { asTaskyardError, TaskyardError } from '../../../errors';
import { passedVariables } from '../../../process/host';
import { removeFolder } from '../../../store/files';
import { digest } from '../../../text';
import type { SandboxRequest, SetupJob } from '../../sandbox';
import { hasOwnBridge } from '../container';
import { inspect } from '../engine';
import { LIFECYCLE, type Frozen } from '../frozen';
import type { Started } from '../start';
import { effectsOf, fits } from './effects';
import { readInputs, type Inputs } from './inputs';
import { list, markUnread, pack, remove, unpack, type Inside, type Listing } from './listing';
import { archiveOf, entriesFor, publish, whileMaking, type Entry, type Result } from './store';

interface Attempt extends Inside {
  job: SetupJob;
  key: string;
  inputs: Inputs;
}

/** Gives a new container what the set-up gave an earlier one, or else runs it, and keeps what it did. */
export async function setUpCached(
  request: SandboxRequest,
  frozen: Frozen,
  started: Started,
  job: SetupJob,
): Promise<void> {
  const attempt = started.isFirst && frozen.cacheSetup && (await attemptFor(request, frozen, started, job));
  if (!attempt) return void (await job.run());
  const { key, signal } = attempt;
  const known = await entriesFor(key);
  if (await restoreAny(attempt, known)) return;
  if (!job.isUntouched || known.some(({ result }) => !result)) return void (await job.run());

  const newEntries = async () =>
    (await entriesFor(key)).filter(({ folder }) => !known.some((it) => it.folder === folder));
  const makeIfFirst = async (hasWaited: boolean) => {
    const isFirst = !hasWaited && (await newEntries()).length === 0;
    if (isFirst) await runAndKeep(attempt);
    return isFirst;
  };
  if (await whileMaking(key, makeIfFirst, signal)) return;
  // Outside the lock, or a set-up that fails for all would fail for one after the other.
  const made = await newEntries();
  if (await restoreAny(attempt, made)) return;
  await (made.some(({ result }) => !result) ? job.run() : runAndKeep(attempt));
}

async function attemptFor(
  request: SandboxRequest,
  frozen: Frozen,
  started: Started,
  job: SetupJob,
): Promise<Attempt | undefined> {
  const { repository, boundary, signal } = request;
  const lifecycle = LIFECYCLE.map((name) => JSON.stringify(frozen.settings[name] ?? ''));
  const [inputs, isAlone] = await Promise.all([
    readInputs(repository, job.commit, [...job.commands, ...lifecycle]),
    standsAlone(request, frozen, started),
  ]);
  if (!inputs) return notKept(job, "it asks for the task's text");
  if (!isAlone) return notKept(job, 'the container has other services, or folders or ports of this machine');
  const { images, container } = started;
  const parts = [
    ...[repository.stateDir, frozen.key, images, container.userIds, container.owner, boundary],
    ...[passedVariables([...frozen.variables, ...boundary.passEnv]), (await request.gateway()).registries],
    ...[job.commands, job.key, inputs.declaredKey],
  ];
  return { container, root: frozen.root, signal, job, inputs, key: digest(JSON.stringify(parts), 32) };
}

/** Whether all that a set-up can change, and read but for its downloads, is in this one container. */
async function standsAlone({ boundary }: SandboxRequest, frozen: Frozen, { container }: Started) {
  const services = Object.values(frozen.services);
  const isShared = services.some(({ mounts }) => mounts.some(({ kind }) => kind === 'shared'));
  if (services.length > 1 || isShared || frozen.network !== 'closed' || boundary.hostPorts.length > 0)
    return false;
  // The engine is asked, as features add mounts too.
  const format = '{{range .Mounts}}{{if eq .Type "bind"}}{{println .Destination}}{{end}}{{end}}';
  const binds = await inspect(container.engine, 'container', container.name, format);
  const own = ['', ...container.own, ...container.environment.map(({ target }) => target)];
  return binds?.split('\n').every((target) => own.includes(target) || target.startsWith('/taskyard/'));
}

async function restoreAny(attempt: Attempt, entries: Entry[]): Promise<boolean> {
  const { job, inputs, root } = attempt;
  if (!entries.some(({ result }) => result)) return false;
  try {
    const now = await list(attempt, root);
    const { folder, result } =
      entries.find((it) => it.result && fits(it.result.conditions, now, inputs)) ?? {};
    if (!folder || !result || hasService(attempt, now)) return false;
    await restore(attempt, folder, result);
  } catch (error) {
    attempt.signal?.throwIfAborted();
    await job.say(`The cached setup could not be used: ${asTaskyardError(error).message}`);
    return false;
  }
  await job.say('Setup was restored from the cache.');
  return true;
}

async function restore(attempt: Attempt, folder: string, { removed, bytes }: Result): Promise<void> {
  // Once open, it stays readable if another process drops the entry.
  const archive = await open(archiveOf(folder));
  try {
    if ((await archive.stat()).size !== bytes) throw new TaskyardError('state', `${folder} was damaged.`);
    await remove(attempt, removed);
    await unpack(attempt, archive).catch(async (error: unknown) => {
      // Half a package could pass for a whole one.
      await remove(attempt, removed);
      throw error;
    });
  } catch (error) {
    if (!attempt.signal?.aborted) await removeFolder(folder);
    throw error;
  } finally {
    await archive.close();
  }
}

/** Trouble with the cache is never the task's. */
async function runAndKeep(attempt: Attempt): Promise<void> {
  const { job, key, signal } = attempt;
  const explain = (error: unknown) => {
    signal?.throwIfAborted();
    return notKept(job, asTaskyardError(error).message.replace(/\.$/, ''));
  };
  const before = await markUnread(attempt)
    .then(() => list(attempt, '/'))
    .catch(explain);
  if (!(await job.run())) return;
  await publish(key, async (folder) => before && keep(attempt, before, folder).catch(explain)).catch(explain);
}

async function keep(attempt: Attempt, before: Listing, folder: string): Promise<Result | undefined> {
  const { job, inputs, root } = attempt;
  if (hasService(attempt, before)) return notKept(job, 'a service runs in the container');
  const effects = effectsOf(before, await list(attempt, '/'), inputs, root);
  if (typeof effects === 'string') return notKept(job, effects);
  const { conditions, removed, written } = effects;
  if (removed.length + written.length === 0) return notKept(job, 'it changed no file');
  const archive = archiveOf(folder);
  await pack(attempt, written, archive).catch(async (error: unknown) => {
    await removeFolder(archive);
    throw error;
  });
  const scope = conditions.treeKey ? 'exactly these sources' : 'these lock files';
  await job.say(`Setup was cached for tasks with ${scope}.`);
  return { conditions, removed, bytes: (await stat(archive)).size };
}

/** Its files can be neither copied nor replaced while it runs. The network's bridge is none, nor is a waiting shell. */
function hasService({ container }: Attempt, { processes }: Listing): boolean {
  return (
    processes.filter((name) => !/^(sh|bash|tail)$/.test(name)).length > (hasOwnBridge(container) ? 1 : 0)
  );
}

async function notKept(job: SetupJob, reason: string): Promise<undefined> {
  if (job.isUntouched) await job.say(`Setup is not cached: ${reason}.`);
  return undefined;
}
