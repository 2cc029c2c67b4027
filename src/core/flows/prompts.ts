import { appendices, type Surroundings } from '../task/instructions';
import type { Plan } from '../task/record';
import { bulleted } from '../text';
import { resultBefore, type Report } from '../verdict/verdict';
import { fenced } from '../workflow/lines';

// The words that Taskyard itself says to an agent. They inform it; nothing relies on its obeying them.

export interface Briefing {
  /** The task, then its follow-ups, with their workflows expanded. */
  requests: string[];
  checks: string[];
  scope?: Plan['scope'];
  surroundings: Surroundings;
  /** For an agent that has the repository alone, and nothing of this machine. */
  isInCloud?: boolean;
}

interface Moment {
  /** How many of the requests a resumed conversation has had. Zero for a new one. */
  known: number;
  failure?: Report;
}

export function promptFor(briefing: Briefing, { known, failure }: Moment): string {
  const { requests, surroundings } = briefing;
  const label = (index: number) => {
    if (index === 0) return requests.length > 1 ? 'The task, as it was first given:\n' : '';
    return index === requests.length - 1 ? 'The follow-up to do now:\n' : 'An earlier follow-up:\n';
  };
  const isFollowUp = known > 0 && known < requests.length;
  const sections = [
    ...requests.map((text, index) => label(index) + text.trimEnd()).slice(known),
    ...(known === 0 ? [guidance(briefing)] : []),
    ...(isFollowUp && surroundings.resources && !briefing.isInCloud
      ? [`Downloaded links are listed in ${surroundings.resources}.`]
      : []),
    ...(failure
      ? [`Taskyard ran the checks on the work so far, and they fail. ${failureText(failure)}`]
      : []),
  ];
  return `${sections.join('\n\n') || 'You were interrupted. Look at the state of the files, and finish the task.'}\n`;
}

/** What follows the requests, in a prompt and from `get-task`. */
export function guidance({ checks, scope, surroundings, isInCloud }: Briefing): string {
  const rules = [
    '---',
    'You are working unattended, in a copy of the repository made for this task. Ask only what you cannot decide yourself.',
    isInCloud
      ? 'Open no pull request. Taskyard fetches your changes.'
      : 'Leave your changes in the files, committed or not. Do not push. The command get-task prints this task again.',
    ...(checks.length > 0 ? ['When you finish, Taskyard runs these checks itself:', bulleted(checks)] : []),
    ...(scope
      ? [
          'The copy holds only this part of the repository. Keep your changes within it:',
          bulleted(scope.paths),
        ]
      : []),
  ];
  return [rules.join('\n'), scope?.instructions?.trim(), appendices(isInCloud ? {} : surroundings)]
    .filter(Boolean)
    .join('\n\n');
}

export function failureText({ before, after }: Report): string {
  const failures = after
    .filter(({ ok }) => !ok)
    .map((result) => {
      const history = resultBefore(before, result)?.ok === false ? ', and it failed before the task too' : '';
      const code = result.exitCode === -1 ? 127 : result.exitCode;
      // In a follow-up, a line of the output could otherwise pass for a workflow command, or a link to download.
      return fenced(`$ ${result.command}\n(exit code ${code}${history})\n${result.output}`);
    });
  return ['Mend the cause. Do not skip, delete or weaken a test or a check.', ...failures].join('\n\n');
}

export function conflictFollowUp(branch: string, files: string[], others: string[]): string {
  return [
    `Resolve the conflicts with ${branch}`,
    `Your work has been moved onto the newest ${branch}${gained(others)}, and conflicts with it in:\n${bulleted(files)}`,
    'Resolve each so that both changes keep their intent, and remove the conflict markers.',
  ].join('\n\n');
}

export function redFollowUp(branch: string, report: Report, others: string[] = []): string {
  const situation = `Your work has been moved onto the newest ${branch}${gained(others)}, where the checks fail.`;
  return `Make the checks pass on ${branch}\n\n${situation} ${failureText(report)}`;
}

function gained(tasks: string[]): string {
  return tasks.length > 0 ? ` (which has just gained the work of ${tasks.join(', ')})` : '';
}

export function afterRateLimit(prompt: string): string {
  return `A rate limit interrupted you. Look at what is done already, and go on with this:\n\n${prompt}`;
}

export function questionPrompt(question: string, isReadOnly: boolean, jsonSchema?: object): string {
  const rules = [
    '---',
    `You are working unattended. Nobody can answer a question.${isReadOnly ? ' You can read the files, but not change them.' : ''}`,
    jsonSchema
      ? `Your last message must be one JSON value, and nothing else, that fits this schema:\n${JSON.stringify(jsonSchema)}`
      : 'Your last message is your answer.',
  ];
  return `${question.trimEnd()}\n\n${rules.join('\n')}\n`;
}

export function correctionPrompt(errors: string): string {
  return `Your answer was not accepted:\n${errors}\n\nGive the whole answer again, as one JSON value and nothing else.\n`;
}

export function delegationBriefing(hasMcp: boolean): string {
  const tools = hasMcp ? 'the tools of the MCP server "taskyard", or ' : '';
  return `To hand a part of the work to another agent, use ${tools}the command "taskyard child" (see its --help).\n`;
}
