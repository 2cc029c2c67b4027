import path from 'node:path';
import { join } from 'shlex';
import { allowedHosts } from '../config/approval';
import { TaskyardError } from '../errors';
import type { SetupJob } from '../sandbox/sandbox';
import { readRequests, type History } from '../task/history';
import type { Plan } from '../task/record';
import { addNote, beginStep, newLogFolder, post, workspaceOf } from '../task/task';
import { lastLines } from '../text';
import { runCheck } from '../verdict/checks';
import type { CheckResult } from '../verdict/verdict';
import { programCommand } from '../workflow/sandboxed';
import { readWorkspaceState } from '../workspace/layout';
import { runScript } from '../workspace/scripts';
import { updateWorkspaceState } from '../workspace/workspace';
import { expandInSandbox, type Scene } from './brief';
import { planOf } from './plan';

export function hasSetup({ setup, scripts }: Plan): boolean {
  return Boolean(setup) || scripts.length > 0;
}

/** Prepares the task's own workspace, once. */
export async function setUp(scene: Scene, { tip, commits }: History): Promise<void> {
  const { task, sandbox } = scene;
  const workspace = workspaceOf(task);
  if (!hasSetup(await planOf(task)) || (await readWorkspaceState(workspace))?.setUp) return;
  await beginStep(task, 'Running setup');
  // For the variables alone. A workflow may need what the set-up installs, so its failures do not count yet.
  const { hasPrograms } = await expandInSandbox(scene, await readRequests(task, tip.id));
  const isUntouched = task.record.runs.length === 0 && commits.length === 0 && !hasPrograms;
  const result = await runSetup(scene, { commit: tip.id, isUntouched }, newLogFolder(task, 'setup'));
  if (result?.ok === false) {
    const advice = `Mend it in the config, or its files in ${workspace.files}, and start the task again. Its log: ${result.log}`;
    throw new TaskyardError(
      'setup',
      `Setup ("${result.command}") failed, so no agent started. ${advice}\n${lastLines(result.output, 10)}`,
    );
  }
  // A tool that the set-up cloned is no work that would be lost.
  const nested = task.record.runs.length === 0 && { nested: await runScript(sandbox, 'nested', {}) };
  await updateWorkspaceState(workspace, { commit: tip.id, setUp: true, ...nested });
}

/** Runs the project's scripts, then `setup`, whose result it gives. There is none if a cache stood in for them. */
export async function runSetup(
  scene: Scene,
  files: Pick<SetupJob, 'commit' | 'isUntouched'>,
  logFolder: string,
): Promise<CheckResult | undefined> {
  const { task, sandbox } = scene;
  const plan = await planOf(task);
  if (!hasSetup(plan)) return undefined;
  let result: CheckResult | undefined;
  const run = async () => {
    const didScriptsPass = await runScripts(scene, plan, logFolder);
    if (plan.setup) result = await runStep(scene, plan, plan.setup, path.join(logFolder, 'setup.log'));
    return didScriptsPass && result?.ok !== false;
  };
  if (!sandbox.cacheSetup) await run();
  else {
    await sandbox.cacheSetup({
      ...files,
      commands: [...plan.scripts, plan.setup ?? ''],
      key: JSON.stringify([plan.scope?.paths, task.record.variables, await allowedHosts(task.repository)]),
      run,
      say: (text) => post(task, 'PROGRESS', text),
    });
  }
  return result;
}

async function runScripts(scene: Scene, plan: Plan, logFolder: string): Promise<boolean> {
  let didAllPass = true;
  for (const script of plan.scripts) {
    const log = path.join(logFolder, `${path.basename(script)}.log`);
    const { ok, output } = await runStep(scene, plan, scriptCommand(script), log);
    didAllPass &&= ok;
    // As in the cloud. A script that was written for there often wants root, which the work here can do without.
    if (!ok)
      await addNote(scene.task, `${script} failed, and the task went on without it: ${lastLines(output, 1)}`);
  }
  return didAllPass;
}

function runStep({ task, sandbox, signal }: Scene, { timeouts }: Plan, command: string, log: string) {
  return runCheck(sandbox, command, log, {
    timeoutSeconds: timeouts.check,
    signal,
    variables: task.record.variables,
  });
}

/** The task may have started before the script was written. */
function scriptCommand(script: string): string {
  return `[ ! -e ${script} ] || ${join(programCommand(script))}`;
}
