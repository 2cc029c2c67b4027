import * as z from 'zod';

/** What can be done with a task. Each is also the command `taskyard.<action>`. */
export const action = z.enum([
  'start',
  'stop',
  'followUp',
  'check',
  'review',
  'land',
  'apply',
  'push',
  'remove',
  'restore',
  'compare',
  'pick',
  'createPull',
  'showPull',
  'followUpPull',
  'answer',
  'openWindow',
  'openTerminal',
]);

export type Action = z.infer<typeof action>;

export const ACTIONS = action.options;

export const ACTION_TITLES: Record<Action, string> = {
  start: 'Start',
  stop: 'Stop',
  followUp: 'Follow Up',
  answer: 'Answer',
  check: 'Run Checks',
  review: 'Review',
  land: 'Land',
  apply: 'Apply',
  push: 'Push',
  remove: 'Remove',
  restore: 'Restore',
  openWindow: 'Open Window',
  openTerminal: 'Open Terminal',
  compare: 'Compare Attempts',
  pick: 'Pick',
  createPull: 'Create Pull Request',
  showPull: 'Show Pull Request',
  followUpPull: 'Follow Up on CI and Comments',
};
