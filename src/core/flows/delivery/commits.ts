import { TaskyardError } from '../../errors';
import { readCommit, writeCommit, writeCommits, type Change } from '../../git/commits';
import { mergeTrees } from '../../git/merge';
import type { RemoteBranch } from '../../git/remote';
import { isAncestor, moveRef, resolveRef, treeOf } from '../../git/repository';
import { commitBeneath, type History } from '../../task/history';
import { beginStep, type Task } from '../../task/task';
import { bulleted } from '../../text';
import { refuseSnapshot } from '../../vcs/git-snapshot';
import { isPassing, judge, type Report } from '../../verdict/verdict';
import { replayTask } from '../landing/candidate';
import {
  isChecked,
  judgeTrial,
  measureTrial,
  redMessage,
  requireSnapshotConsent,
  type FitOptions,
  type Trial,
} from '../landing/fitness';
import { hookRefusal } from '../landing/hand-back';
import { HookFailure } from '../landing/hook-failure';
import { fitted } from '../landing/messages';
import { prepareCommits, withVerdict, type Rules } from '../landing/prepare';

// The commits that a push publishes.

interface Request extends FitOptions, RemoteBranch {
  rules: Rules;
  signal: AbortSignal;
  /** Gets each that was measured. */
  reports?: Report[];
  place?: string;
}

interface Made {
  commit: string;
  /** Its tree as the task has it: with the task file, and without what a hook rewrote. */
  source?: string;
}

/** `there` is where the remote's branch is. */
export async function commitToPush(
  task: Task,
  history: History,
  there: string | undefined,
  request: Request,
): Promise<Made> {
  const { repository, record } = task;
  const { snapshot, tip } = history;
  const beneath = commitBeneath(history);
  const onto = there ?? beneath;
  // A new branch takes along what lies beneath the task, which can be another task's snapshot.
  if (!there) await refuseSnapshot(repository.root, beneath);
  const destination = { ...request, landsOn: request.branch === record.base ? request.branch : undefined };
  const isAhead =
    !snapshot &&
    (await isAncestor(repository, beneath, onto)) &&
    (await isAncestor(repository, onto, tip.id));
  const candidate = await cleanCandidate(task, history, { onto, isAhead }, request);
  const { commits } = await prepareCommits(task, history, candidate, destination).catch((error: unknown) => {
    const command =
      request.branch === (record.plan?.delivery.branch ?? record.name)
        ? 'push'
        : `push --to ${request.branch}`;
    const stay = { onto: tip.id, changes: [] };
    throw error instanceof HookFailure ? hookRefusal({ task, history }, error, stay, command) : error;
  });
  const all = [history.start, ...history.commits];
  const own = all.slice(all.findIndex(({ id }) => id === onto) + 1);
  if (isAhead && !destination.landsOn && isUnchanged(own, commits, request.rules)) {
    if (onto !== tip.id) await requireGreen(task, history, { onto, tree: tip.tree, commit: tip.id }, request);
    return { commit: tip.id };
  }
  const tree = commits.at(-1)?.tree;
  if (!tree) return { commit: onto, source: candidate.tree };
  const commit = await writeCommits(repository, onto, commits);
  const report = await requireGreen(task, history, { onto, tree, commit }, request);
  const changes = withVerdict(task, commits, destination, report);
  return { commit: await writeCommits(repository, onto, changes), source: candidate.tree };
}

/** Keeps what the next push, after a follow-up, has to be replayed on. Gives the commit that was pushed. */
export async function notePushed(task: Task, { commit, source }: Made): Promise<string> {
  const { repository } = task;
  if (source && source !== (await treeOf(repository, commit))) {
    const change = { tree: source, message: 'The pushed work, as the task has it' };
    await moveRef(repository, sourceRef(task), await writeCommit(repository, change, [commit]));
  }
  return commit;
}

function sourceRef({ id }: Task): string {
  return `refs/taskyard/pushed/${id}`;
}

function isUnchanged(own: Change[], prepared: Change[], rules: Rules): boolean {
  const text = (changes: Change[]) =>
    JSON.stringify(changes.map(({ tree, message }) => [tree, message.trim()]));
  return text(own) === text(prepared.map((it) => ({ ...it, message: fitted(it.message, rules) })));
}

async function cleanCandidate(
  task: Task,
  history: History,
  { onto, isAhead }: { onto: string; isAhead: boolean },
  request: Request,
) {
  const { remote, branch, withSnapshot = false } = request;
  const { name, pushed } = task.record;
  const isFollowUp = pushed !== undefined && (await isAncestor(task.repository, pushed.commit, onto));
  // After a follow-up, the whole task would conflict with its own earlier push.
  const since = isAhead ? onto : isFollowUp ? pushed.tip : undefined;
  const base = isFollowUp && !isAhead ? await asTheTaskHasIt(task, pushed.commit, onto) : onto;
  const candidate = await replayTask(task, history, base, withSnapshot, since);
  if (candidate.conflicts.length === 0) return { ...candidate, onto, base };
  if (!withSnapshot) await requireSnapshotConsent(task, history, { onto: base, since }, 'push');
  throw new TaskyardError(
    'conflict',
    `${name} conflicts with ${remote}/${branch} in:\n${bulleted(candidate.conflicts)}\nPush it to another branch with --to.`,
  );
}

/** `onto`, less the differences between the task and its push `pushed`, which later work would conflict with. */
async function asTheTaskHasIt(task: Task, pushed: string, onto: string): Promise<string> {
  const { repository } = task;
  const id = await resolveRef(repository, sourceRef(task));
  const source = id ? await readCommit(repository, id) : undefined;
  if (source?.parents[0] !== pushed) return onto;
  const [published, there] = [await treeOf(repository, pushed), await treeOf(repository, onto)];
  const { tree, conflicts } = await mergeTrees(repository, published, there, source.tree);
  return conflicts.length > 0 ? onto : writeCommit(repository, { tree, message: source.message }, [onto]);
}

async function requireGreen(task: Task, history: History, trial: Trial, request: Request): Promise<Report> {
  if (!isChecked(task, request)) return judge(trial.tree, [], []);
  const { place = `${request.remote}/${request.branch}` } = request;
  await beginStep(task, `Checking the result on ${place}`);
  const after = await measureTrial(task, trial.commit, request.signal);
  const report = await judgeTrial(task, trial, after, request.signal);
  request.reports?.push(report);
  if (isPassing(report.verdict)) return report;
  const advice = 'Follow up, or push it to another branch with --to.';
  throw new TaskyardError('checks_failed', redMessage(task, history, report, { place, advice }));
}
