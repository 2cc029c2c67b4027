import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';
import { loadConfig } from '../../core/config/config';
import { TaskyardError } from '../../core/errors';
import { listChecks, saveChecks } from '../../core/flows/check-list';
import { findingsOf, tryChecks, type TriedChecks } from '../../core/flows/machine/try-checks';
import { claimNotice } from '../../core/task/told';
import { clip, counted } from '../../core/text';
import { notify, type Button } from '../dialogs';
import type { Project } from '../project';
import { userSetting } from '../settings';
import type { Workbench } from '../workbench';
import { askToAllow } from './allow';
import { withApproval } from './approval';
import { showFindings } from './doctor';
import { pickProject } from './targets';

export async function editChecks({ projects }: Workbench, argument: unknown): Promise<void> {
  const { repository } = await pickProject(projects, argument);
  const file = await withApproval(repository, () => saveChecks(repository, { mayBeEmpty: true }));
  await vscode.window.showTextDocument(vscode.Uri.file(file), { viewColumn: vscode.ViewColumn.One });
}

/** The two ways on for a repository that has no checks. */
export function noChecksButtons({ root }: Project): Button[] {
  return [
    ['Edit Checks', 'taskyard.editChecks', { root }],
    ['Allow Tasks Without Checks', 'taskyard.allowNoChecks', { root }],
  ];
}

/** Once for a repository, while its first task is being written. */
export async function offerTrial(project: Project): Promise<void> {
  const { repository, root, contents } = project;
  if (!contents.isRead || contents.tasks.length > 0 || userSetting('taskyard.notifications') === 'none')
    return;
  const { checks, leftOut, allowsNone } = await listChecks(repository, await loadConfig(repository));
  if (allowsNone || !(await claimNotice(repository, 'trial', randomUUID()))) return;
  if (checks.length === 0)
    return notify(
      'Warning',
      'No check was found, so no task here can be verified.',
      ...noChecksButtons(project),
    );
  const omitted =
    leftOut.length > 0 ? ` Left out: ${clip(leftOut.map((it) => it.command).join('; '), 200)}.` : '';
  notify(
    'Information',
    `Tasks here must pass: ${clip(checks.join('; '), 300)}.${omitted} Try that in the sandbox first? It spends no tokens.`,
    ['Try the Checks', 'taskyard.tryChecks', { root }],
    ['Edit Checks', 'taskyard.editChecks', { root }],
  );
}

export async function tryChecksInSandbox(workbench: Workbench, argument: unknown): Promise<void> {
  const project = await pickProject(workbench.projects, argument);
  const tried = await withApproval(project.repository, () => whileCancellable(project));
  const { results, hints } = tried;
  if (results.length === 0) return notify('Warning', 'No check was found.', ...noChecksButtons(project));
  await showFindings(project, findingsOf(tried));
  const failed = results.filter(({ ok }) => !ok).length;
  if (failed === 0) return notify('Information', 'The checks pass in the sandbox.');
  if (hints.length === 0) return notify('Warning', `${counted(failed, 'check')} failed in the sandbox.`);
  if (await askToAllow(project, 'The checks fail on what the sandbox hides.', hints))
    await tryChecksInSandbox(workbench, { root: project.root });
}

async function whileCancellable({ repository }: Project): Promise<TriedChecks> {
  const title = 'Running the checks in the sandbox';
  const options = { location: vscode.ProgressLocation.Notification, title, cancellable: true };
  return vscode.window.withProgress(options, (_progress, token) => {
    const controller = new AbortController();
    token.onCancellationRequested(() =>
      controller.abort(new TaskyardError('stopped', 'The checks were stopped.')),
    );
    return tryChecks(repository, controller.signal).catch((error: unknown) => {
      throw controller.signal.aborted ? controller.signal.reason : error;
    });
  });
}
