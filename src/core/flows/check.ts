import { setTimeout as sleep } from 'node:timers/promises';
import type { History } from '../task/history';
import { beginStep, post, updateTask, type Task } from '../task/task';
import { judge, VERDICT_TEXT, type CheckResult, type Report } from '../verdict/verdict';
import { proveTests } from './proof';
import { measure } from './verify';

const CHECKING = 'Running the checks';
const BASELINE_PATIENCE_MS = 3000;

/** Runs the checks on the work as it was collected, and records their verdict, with the proof of its tests. */
export const checkWork: typeof measureWork = async (task, history, before, logFolder, signal) =>
  proveTests(task, history, await measureWork(task, history, before, logFolder, signal), signal);

export async function measureWork(
  task: Task,
  { tip }: History,
  before: Promise<CheckResult[]>,
  logFolder: string,
  signal: AbortSignal,
): Promise<Report> {
  await beginStep(task, CHECKING, { state: 'checking' });
  // One after the other, as two runs of a test suite may need the same port or database.
  const baseline = await awaitBaseline(task, before);
  const report = judge(
    tip.tree,
    baseline,
    await measure(task, { commit: tip.id, purpose: 'check', logFolder, signal }),
  );
  await updateTask(task, { report });
  if (report.after.length > 0)
    await post(task, 'FACT', `Verdict ${report.verdict}: ${VERDICT_TEXT[report.verdict]}.`);
  return report;
}

/** A long wait gets a step of its own, or the checks would seem to take twice their time. */
async function awaitBaseline(task: Task, before: Promise<CheckResult[]>): Promise<CheckResult[]> {
  const soon = await Promise.race([before, sleep(BASELINE_PATIENCE_MS, undefined, { ref: false })]);
  if (soon) return soon;
  await beginStep(task, 'Checking the code as it was before the task');
  const results = await before;
  await beginStep(task, CHECKING);
  return results;
}
