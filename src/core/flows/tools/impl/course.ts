import { TaskyardError } from '../../../errors';
import { costOf } from '../../../tool/envelope';
import type { Blocker } from '../../../tool/implement';
import { tallyOf, type Entry, type TaskEntry } from '../../../tool/progress';
import type { CheckResult } from '../../../verdict/verdict';
import { askUser, type Question, type read } from '../phase';
import { enter, toolOf, updateResult } from '../tool';
import type { ImplJob } from './options';

/** One call's way through a spec. */
export interface Course {
  job: ImplJob;
  tasks: TaskEntry[];
  /** Of the baseline. */
  repair?: Entry;
  followUp?: Entry;
  /** What the checks said of the last finished commit. The next is judged against it. */
  gate: CheckResult[];
}

/** Puts how far the call is into its result. */
export function tell({ job: { task }, tasks, repair, followUp }: Course): Promise<void> {
  const cost_usd = costOf(toolOf(task).phases);
  return updateResult(task, { ...tallyOf(tasks), repair, follow_up: followUp, cost_usd });
}

/** A phase that spends no more than is left of `--total-budget`. */
export async function askWithin<T>(job: ImplJob, phase: typeof read, question: Question<T>): Promise<T> {
  const budgetUsd = await requireBudget(job);
  return phase(job, { ...question, budgetUsd }).catch((error: unknown) => {
    const isTighter = budgetUsd <= toolOf(job.task).settings.budgetUsd;
    throw isTighter && error instanceof TaskyardError && error.category === 'budget' ? spent(job) : error;
  });
}

/** Gives what is left. */
export async function requireBudget(job: ImplJob): Promise<number> {
  const left = (job.options.totalBudget ?? Infinity) - costOf(toolOf(job.task).phases);
  if (left > 0) return left;
  await enter(job.task, 'budget');
  throw spent(job);
}

function spent({ options }: ImplJob): TaskyardError {
  const advice = 'Run it again to go on, with as much again.';
  return new TaskyardError(
    'budget',
    `The call used up its --total-budget of $${options.totalBudget}. ${advice}`,
  );
}

export async function stopFor(job: ImplJob, blocker: Blocker): Promise<never> {
  await updateResult(job.task, { blocker, stage: 'stopped' });
  return askUser(job, `${blocker.reason}\nNeeded: ${blocker.needed}`);
}
