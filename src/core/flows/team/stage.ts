import type { Config } from '../../config/config';
import type { TeamSettings } from '../../config/team';
import type { Launcher } from '../../launcher/launcher';
import type { History } from '../../task/history';
import { updateTask, type Task } from '../../task/task';
import { teamRecord, type TeamRecord } from '../../team/record';
import type { Roles } from '../../team/roles';
import type { Shift } from '../work';

/** What a stage works with. The supervisor owns the task, and lends its slot to the team's agents. */
export interface Team extends Shift {
  task: Task;
  config: Config;
  settings: TeamSettings;
  /** With their environments in place. The first leads. */
  launchers: [Launcher, ...Launcher[]];
  roles: Roles;
}

/** `note` is one line for the user. */
export type Outcome =
  | { state: 'done' | 'not_applicable'; note: string }
  /**
   * Sends the work back. An implementer is given `mend`, and every stage after the implementation runs again.
   * Once the rounds are used up, the task ends as `needs_input` instead.
   */
  | { state: 'failed'; note: string; mend: string }
  /** Ends the flow here, for a reason that is no fault of the work. The task is as ready as it was. */
  | { state: 'halted'; note: string }
  /** It cannot finish before an open question has its answer, or a waiting follow-up is taken up. */
  | { state: 'pending'; note: string };

/**
 * `history` is the work as it was last collected. A stage that throws fails the task. One that did not finish
 * runs again when the task is started, so it has to be safe to repeat.
 */
export type TeamStage = (team: Team, history: History) => Promise<Outcome>;

export function done(note: string): Outcome {
  return { state: 'done', note };
}

export function notApplicable(note: string): Outcome {
  return { state: 'not_applicable', note };
}

export function sendBack(note: string, mend: string): Outcome {
  return { state: 'failed', note, mend };
}

export function halt(note: string): Outcome {
  return { state: 'halted', note };
}

export function awaitUser(): Outcome {
  return { state: 'pending', note: 'It needs your word.' };
}

export function teamOf({ record }: Task): TeamRecord {
  return record.team ?? teamRecord.parse({});
}

/** Under the record's lock, as a stage's agents finish side by side. */
export function updateTeam(task: Task, update: (team: TeamRecord) => Partial<TeamRecord>): Promise<void> {
  return updateTask(task, () => ({ team: { ...teamOf(task), ...update(teamOf(task)) } }));
}
