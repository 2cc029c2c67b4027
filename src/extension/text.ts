import { clip, oneLine, plainText } from '../core/text';

const COMMAND_TITLES: Record<string, string> = {
  answer: 'Answer',
  approve: 'Approve Repository Config',
  compare: 'Compare Attempts',
  check: 'Run Checks',
  demo: 'Demo',
  'follow-up': 'Follow Up',
  login: 'Log In',
  pr: 'Create Pull Request',
  push: 'Push Task',
  restore: 'Restore',
  start: 'Start',
  stop: 'Stop',
};

/**
 * For notifications, quick picks, lenses and the status bar, which draw `$(name)` as an icon and
 * `[text](command:…)` as a link. Links have no escape, so an invisible space breaks both up.
 */
export function inert(text: string): string {
  return clip(oneLine(text), 900).replace(/([$\]])\(/g, '$1\u200b(');
}

/** The core's advice names commands of the CLI. This names the editor's in their place. */
export function forEditor(message: string): string {
  return plainText(message)
    .replace(/To try again: taskyard push \S+/, 'To try again, use "Agent: Push Task".')
    .replace(/To try again: taskyard pr \S+/, 'To try again, use "Agent: Create Pull Request".')
    .replace(/ with --to\b/, '')
    .replace(/"taskyard ([\w-]+)[^"\n]*"/g, (whole, command: string) =>
      Object.hasOwn(COMMAND_TITLES, command) ? `"Agent: ${COMMAND_TITLES[command]}"` : whole,
    );
}

export function sentence(text: string): string {
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}
