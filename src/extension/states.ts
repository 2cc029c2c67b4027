import * as vscode from 'vscode';
import { describePull, hasFeedback, pullName } from '../core/forge/record';
import { awaitsPick } from '../core/task/attempts';
import { isActive, type TaskState } from '../core/task/record';
import type { TaskView } from '../core/task/view';
import { counted, oneLine } from '../core/text';
import { describeCall, makesNoChange, outcomeOf } from '../core/tool/outcome';
import type { Action } from '../webview/protocol/actions';
import type { Tone } from '../webview/protocol/task';
import { hasStagesLeft } from './team';

const STATES: Record<TaskState, { label: string; icon: string; tone: Tone; actions: Action[] }> = {
  created: { label: 'Not started', icon: 'circle-large-outline', tone: 'quiet', actions: ['start'] },
  queued: { label: 'Queued', icon: 'watch', tone: 'busy', actions: ['stop'] },
  running: { label: 'Running', icon: 'loading~spin', tone: 'busy', actions: ['stop'] },
  checking: { label: 'Checking', icon: 'loading~spin', tone: 'busy', actions: ['stop'] },
  ready: { label: 'Ready', icon: 'pass-filled', tone: 'good', actions: ['review', 'land'] },
  unverified: { label: 'Unverified', icon: 'warning', tone: 'doubt', actions: ['review', 'check'] },
  needs_input: { label: 'Needs an answer', icon: 'question', tone: 'doubt', actions: ['answer', 'start'] },
  failed: { label: 'Failed', icon: 'error', tone: 'bad', actions: ['start'] },
  stopped: { label: 'Stopped', icon: 'stop-circle', tone: 'doubt', actions: ['start'] },
  interrupted: { label: 'Interrupted', icon: 'debug-disconnect', tone: 'bad', actions: ['start'] },
  landed: { label: 'Landed', icon: 'git-merge', tone: 'quiet', actions: ['review', 'remove'] },
};

const ON_A_CHANGE: Action[] = ['review', 'check', 'land', 'apply', 'push', 'createPull'];

const COLORS: Partial<Record<Tone, string>> = {
  good: 'charts.green',
  doubt: 'list.warningForeground',
  bad: 'testing.iconFailed',
};

export function lookOf(view: TaskView): {
  label: string;
  icon: string;
  tone: Tone;
} {
  const { state, step, flags, removed } = view;
  const { label, icon, tone } = STATES[state];
  if (removed) return { label: 'Removed', icon: 'trash', tone: 'quiet' };
  // A step outside a run is a command at work, such as Land.
  if (step && !isActive(state)) return { label: 'Working', icon: 'loading~spin', tone: 'busy' };
  if (isActive(state) && view.questions.length > 0)
    return { label: `${label}, and asks`, icon: 'question', tone: 'doubt' };
  if (needsApproval(view)) return { label: 'Needs approval', icon: 'shield', tone: 'doubt' };
  if (view.delivery?.problem && state === 'ready')
    return { label: 'Ready, not pushed', icon: 'repo-push', tone: 'bad' };
  if (view.tool?.problem && state === 'ready')
    return { label: 'Ready, held back', icon: 'warning', tone: 'bad' };
  const pulled = state === 'ready' && pullLook(view);
  if (pulled) return pulled;
  if (state === 'ready' && flags.length > 0)
    return { label: 'Ready, flagged', icon: 'report', tone: 'doubt' };
  const brief = (state === 'ready' || state === 'unverified') && view.tool && outcomeOf(view.tool).brief;
  if (brief && makesNoChange(view)) return { label: brief, icon: 'issues', tone };
  return { label: brief ? `${label}, ${brief}` : label, icon, tone };
}

function pullLook({ pull, pullProblem, pullState }: TaskView): ReturnType<typeof lookOf> | undefined {
  const icon = 'git-pull-request';
  if (pullProblem)
    return { label: pull ? 'Pull request not updated' : 'Ready, no pull request', icon, tone: 'bad' };
  if (pull && pullState === 'merged')
    return { label: `${pullName(pull)} merged`, icon: 'git-merge', tone: 'quiet' };
  if (!pull || pullState !== 'open') return undefined;
  const isDoubted = pull.newComments > 0 || pull.ci?.state === 'halted' || pull.problem !== undefined;
  const tone =
    pull.ci?.state === 'failed' ? 'bad' : isDoubted ? 'doubt' : pull.ci?.state === 'passed' ? 'good' : 'busy';
  return { label: `${pullName(pull)} ${describePull(pull)}`, icon, tone };
}

/** What was chosen for a task, where that is not the plain case. */
export function factsOf({ host, scope, devshell, delivery, attempt, team, pull, tool }: TaskView): string[] {
  const facts = [
    tool && `a call of ${describeCall(tool)}`,
    attempt?.picked && 'picked among the attempts',
    team && `team${team.round > 0 ? `, sent back ${counted(team.round, 'time')}` : ''}`,
    host && `on ${host.name}${host.node ? `, node ${host.node}` : ''}`,
    scope && `scope ${scope}`,
    devshell && `dev shell ${devshell}`,
    delivery?.problem
      ? `not pushed to ${delivery.branch}`
      : delivery?.commit
        ? `pushed to ${delivery.branch} as ${delivery.commit.slice(0, 7)}`
        : delivery &&
          `pushes to ${delivery.branch} once ${awaitsPick({ attempt }) ? 'picked and ' : team ? 'approved and ' : ''}green`,
    pull && `pull request ${pullName(pull)} ${pull.state === 'open' ? `into ${pull.base}` : pull.state}`,
  ];
  return facts.flatMap((fact) => (fact ? oneLine(fact) : []));
}

export function needsApproval({ state, problem }: TaskView): boolean {
  return state === 'failed' && problem?.category === 'approval';
}

export function themeIcon({ icon, tone }: { icon: string; tone: Tone }): vscode.ThemeIcon {
  const color = COLORS[tone];
  return new vscode.ThemeIcon(icon, color ? new vscode.ThemeColor(color) : undefined);
}

/** What can be done with a task now, the likeliest first. Menus, quick picks and the panel all follow this. */
export function actionsOf(view: TaskView): Action[] {
  if (view.removed) return ['restore'];
  const hasRun = view.runs.length > 0;
  // The work of a host gets a workspace here when someone asks for one.
  const canEnter = view.host
    ? hasRun && !isActive(view.state) && !view.landed
    : (view.workspace !== undefined && hasRun) || isActive(view.state);
  const own = view.attempt ? attemptActions(view) : view.team ? teamActions(view) : workActions(view);
  const actions = withPullActions(view, own).filter(
    (it) => !makesNoChange(view) || !ON_A_CHANGE.includes(it),
  );
  return canEnter ? [...actions, 'openWindow', 'openTerminal'] : actions;
}

/** With an open pull request, what comes back from it is the next step, and no longer Land. */
function withPullActions({ pull, pullProblem, state, pullState }: TaskView, own: Action[]): Action[] {
  const [isOpen, isMerged] = [pull?.state === 'open', pullState === 'merged'];
  const mayCreate = (!isOpen && !isMerged) || pullProblem !== undefined;
  const actions = own.flatMap((it): Action[] => (it === 'push' && mayCreate ? [it, 'createPull'] : [it]));
  if (!pull) return actions;
  const back: Action[] = isOpen && state !== 'landed' ? ['followUpPull'] : [];
  if (state !== 'ready' || !pullState || !own.includes('push')) return [...actions, 'showPull', ...back];
  const next: Action[] = isMerged ? ['remove'] : hasFeedback(pull) ? back : [];
  return [
    ...new Set<Action>([...next, ...(isOpen ? ['showPull' as const] : []), ...actions, 'showPull', ...back]),
  ];
}

/** What keeps a task from the forge, or fails there. */
export function troublesOf({ delivery, pull, pullProblem }: TaskView): string[] {
  const failed =
    pull?.state === 'open' && pull.ci?.state === 'failed' && `Failed in CI: ${pull.ci.jobs.join(', ')}.`;
  return [delivery?.problem, pullProblem, pull?.problem, failed].flatMap((it) => (it ? [it] : []));
}

/** A team that is not through can be started in any state of rest. Only a question for the user comes before that. */
function teamActions(view: TaskView): Action[] {
  const actions = workActions(view);
  if (!hasStagesLeft(view) || actions.includes('stop') || view.state === 'landed') return actions;
  return [...new Set(actions.toSpliced(view.state === 'needs_input' ? 1 : 0, 0, 'start'))];
}

function attemptActions(view: TaskView): Action[] {
  const actions = workActions(view);
  return [...(awaitsPick(view) ? actions.toSpliced(1, 0, 'pick') : actions), 'compare'];
}

function workActions({ state, step, questions }: TaskView): Action[] {
  const answer: Action[] = questions.length > 0 ? ['answer'] : [];
  if (isActive(state) || step) return [...answer, 'stop', 'followUp', 'review'];
  if (state === 'landed') return STATES.landed.actions;
  const taking: Action[] = state === 'created' ? [] : ['land', 'apply', 'push'];
  return [
    ...new Set<Action>([
      ...answer,
      ...STATES[state].actions,
      'followUp',
      'review',
      'check',
      ...taking,
      'remove',
    ]),
  ];
}
