import { setTimeout as sleep } from 'node:timers/promises';
import { asTaskyardError, TaskyardError } from '../../errors';
import { post } from '../../task/task';
import type { Collected } from '../collect';
import { checkedCommit, pushCollected } from '../deliver';
import { openPull } from '../pull';
import { asToolError } from './failure';
import { pushes, type Landing } from './landing';
import { keepOnBranch, moveBranch } from './result-branch';
import { enter, fallShort, orWarn, updateResult, warn, type ToolJob } from './tool';

// How the work of `fix` and `impl` leaves its task: a branch, a push, and a pull request.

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
  const head = task.record.pushed?.branch;
  const opened =
    project &&
    (await orWarn(job, `${head} is pushed, but has no pull request.`, () =>
      openPull(task, { ...text, base, project: project.url, isDraft }, signal),
    ));
  await updateResult(task, { pull_request_url: opened?.url, pull_request_number: opened?.number });
  return opened !== undefined;
}
