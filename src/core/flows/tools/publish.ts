import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { asTaskyardError, TaskyardError } from '../../errors';
import { writeCommits } from '../../git/commits';
import { fetchBranch, requireRemoteBranch } from '../../git/remote';
import { checkoutOf, currentBranch, moveRef, resolveRef } from '../../git/repository';
import { readHistory, type History } from '../../task/history';
import { freeNameIn } from '../../task/names';
import { post, updateTask, type Task } from '../../task/task';
import { replayTask } from '../candidate';
import type { Collected } from '../collect';
import { checkedCommit, pushCollected } from '../deliver';
import { planOf, refreshPlan } from '../plan';
import { openPull } from '../pull';
import { asToolError } from './failure';
import { place, placeOf, requirePlace, sourceOf } from './project';
import { enter, fallShort, notesOf, orWarn, updateNotes, updateResult, warn } from './tool';
import type { Preflight, Prepared, ToolJob } from './tool';

// How the work of `fix` and `impl` leaves its task: a branch, a push, and a pull request.

export const LANDINGS = ['pr', 'branch', 'none'] as const;

const shared = z.object({
  land: z.enum(LANDINGS).default('pr'),
  draft: z.boolean().default(false),
  dryRun: z.boolean().default(false),
  pushAttempts: z.int().default(4),
  acceptFlags: z.boolean().default(false),
  withSnapshot: z.boolean().default(false),
});

export const landingFlags = shared.extend({
  repo: z.string().optional(),
  pull: z.union([z.string(), z.boolean()]).optional(),
  check: z.string().trim().min(1, 'A blank --verify could never fail.').optional(),
  verify: z.boolean().default(true),
  verifyTimeout: z.number().optional(),
  allow: z.array(z.string()).optional(),
});

export const landing = shared.extend({ project: place.optional(), base: z.string().optional() });
export type Landing = z.infer<typeof landing>;

const notes = z.object({ branch: z.string().optional(), branchAt: z.string().optional() });

/**
 * Makes sure that there is somewhere to push to, and a token to open a pull request with. Work that is continued
 * keeps the branch that it `startedOn`.
 */
export async function prepareLanding(
  call: Preflight<z.infer<typeof landingFlags>>,
  startedOn?: string,
): Promise<Omit<Prepared<Landing>, 'prompt'>> {
  const { repository, config, flags } = call;
  const { check, verify, verifyTimeout, pull, land, dryRun } = flags;
  if (flags.allow) call.warn('--allow has no effect: the sandbox allows every program.');
  const current = typeof pull === 'string' ? pull : (startedOn ?? (await currentBranch(repository)));
  const project = (await placeOf(call, flags.repo)) ?? sourceOf(call)?.project;
  const target = { remote: config.delivery.remote, branch: current ?? 'main' };
  if (pull && !current) throw new TaskyardError('usage', 'No branch is checked out for --pull to go by.');
  if (pull || pushes(flags)) await requireRemoteBranch(repository, target);
  const forge = land === 'pr' && !dryRun ? await requirePlace(call, project, 'pulls') : undefined;
  // Also shows that the remote answers.
  const commit =
    (pull || pushes(flags)) && (await fetchBranch(repository, target, new AbortController().signal));
  if (pull && !commit)
    throw new TaskyardError('git', `${target.remote} has no branch ${target.branch} to pull. Name another.`);
  const base = commit || !forge ? current : forge.defaultBranch;
  return {
    from: pull && commit ? { commit, branch: target.branch } : undefined,
    choices: { verify, checks: check ? [check] : undefined, checkSeconds: verifyTimeout, pushTo: false },
    options: { ...shared.parse(flags), project, base },
    result: { stage: 'preflight', repo: project?.path, base_branch: base, pushed: false, dry_run: dryRun },
  };
}

export function pushes({ land, dryRun }: Landing): boolean {
  return land !== 'none' && !dryRun;
}

/** The branch for the result: `folder/name`, with a number if that is taken here or on the remote. It is chosen once. */
export async function claimBranch(job: ToolJob<Landing>, folder: string, name: string): Promise<string> {
  const { task, signal } = job;
  const { remote } = (await planOf(task)).delivery;
  let { branch } = notesOf(task, notes);
  for (const taken: string[] = []; !branch;) {
    const free = await freeNameIn(task.repository, folder, name, taken);
    const isThere =
      pushes(job.options) && (await fetchBranch(task.repository, { remote, branch: free }, signal));
    if (!isThere && (await reserve(task, free))) branch = free;
    taken.push(free);
  }
  await useBranch(job, branch);
  return branch;
}

/** Git makes a ref for one caller only, so two calls at once get two names. */
async function reserve(task: Task, branch: string): Promise<boolean> {
  const { repository } = task;
  const at = beneath(await readHistory(task));
  try {
    await moveRef(repository, `refs/heads/${branch}`, at, '');
  } catch (error) {
    if (await resolveRef(repository, `refs/heads/${branch}`)) return false;
    throw error;
  }
  await updateNotes(task, { branch, branchAt: at });
  return true;
}

/** Makes `branch`, which may be the task's own, that of the result, also for `taskyard push`. */
export async function useBranch({ task, options }: ToolJob<Landing>, branch: string): Promise<void> {
  await updateNotes(task, { branch });
  await updateResult(task, { branch });
  if (!pushes(options)) return;
  await updateTask(task, ({ choices }) => ({ choices: { ...choices, pushTo: branch } }));
  await refreshPlan(task);
}

/** Puts the work on the result's branch as it is, less the user's uncommitted edits. */
export async function keepOnBranch(job: ToolJob<Landing>, history: History): Promise<void> {
  const { task, options } = job;
  const onto = beneath(history);
  const replayed = history.snapshot && (await replayTask(task, history, onto, options.withSnapshot));
  if (!replayed) return moveBranch(job, history.tip.id);
  if (replayed.conflicts.length === 0)
    return moveBranch(job, await writeCommits(task.repository, onto, replayed.changes));
  await warn(task, `The work builds on your uncommitted edits, so it is only on ${task.record.name}.`);
}

/** Takes green work as far as `--land` asks. False if the call fell short of its branch or its push. */
export async function publish(
  job: ToolJob<Landing>,
  history: Collected,
  pull: () => { title: string; body: string },
): Promise<boolean> {
  const { task, signal, options } = job;
  await enter(task, 'commit');
  await keepOnBranch(job, history);
  await updateResult(task, { stage: 'committed' });
  try {
    // Without the user's edits it is another tree, which has to pass too.
    if (pushes(options)) await pushPatiently(job, history);
    else if (history.snapshot) await moveBranch(job, await checkedCommit(task, history, options, signal));
  } catch (error) {
    signal.throwIfAborted();
    await fallShort(task, withWayOn(asToolError(error), job));
    return false;
  }
  if (!pushes(options)) for (const { message } of task.record.flags) await warn(task, message);
  const isDone =
    options.land === 'none' || (pushes(options) && (options.land === 'branch' || (await open(job, pull()))));
  if (isDone) await updateResult(task, { stage: 'landed' });
  return true;
}

async function pushPatiently(job: ToolJob<Landing>, history: Collected): Promise<void> {
  const { task, signal, options } = job;
  await enter(task, 'push');
  for (let attempt = 1; task.record.pushed?.tip !== history.tip.id; attempt++) {
    await pushCollected(task, history, options, signal).catch(async (error: unknown) => {
      const { category, message } = asTaskyardError(error);
      if (category !== 'git' || attempt >= options.pushAttempts) throw error;
      await post(task, 'PROGRESS', `The push failed, and is tried again. ${message}`);
      await sleep(Math.min(500 * 2 ** attempt, 60_000), undefined, { signal });
    });
  }
  await moveBranch(job, task.record.pushed.commit);
  await updateResult(task, { stage: 'pushed', pushed: true });
}

function withWayOn({ category, message }: TaskyardError, { task, options }: ToolJob<Landing>): TaskyardError {
  const way = `The work is kept. To push it without another run: taskyard push ${task.record.name}`;
  return new TaskyardError(category, pushes(options) ? `${message}\n${way}` : message);
}

async function open(job: ToolJob<Landing>, text: { title: string; body: string }): Promise<boolean> {
  const { task, signal, options } = job;
  const { project, base, draft: isDraft } = options;
  await enter(task, 'pull_request');
  const head = notesOf(task, notes).branch ?? task.record.name;
  const opened =
    project &&
    (await orWarn(job, `${head} is pushed, but has no pull request.`, () =>
      openPull(task, { ...text, base, project: project.url, isDraft }, signal),
    ));
  await updateResult(task, { pull_request_url: opened?.url, pull_request_number: opened?.number });
  return opened !== undefined;
}

/** Not where the user has checked it out, or committed to it. */
async function moveBranch({ task }: ToolJob, commit: string): Promise<void> {
  const { repository, record } = task;
  const { branch = record.name, branchAt } = notesOf(task, notes);
  await updateResult(task, { commit });
  const now = await resolveRef(repository, `refs/heads/${branch}`);
  if (branch === record.name || now === commit) return;
  if ((now && now !== branchAt) || (await checkoutOf(repository, branch)))
    return warn(task, `${branch} is in your use, so it was left as it is. The work is on ${record.name}.`);
  await moveRef(repository, `refs/heads/${branch}`, commit, now ?? '');
  await updateNotes(task, { branchAt: commit });
}

function beneath({ snapshot, start }: History): string {
  return (snapshot ?? start).parents[0] ?? start.id;
}
