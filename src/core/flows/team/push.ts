import { remoteUrl } from '../../git/remote';
import { pushOrRecord } from '../deliver';
import { planOf } from '../plan';
import { done, halt, notApplicable, type TeamStage } from './stage';

/** As a green task is delivered, so with the same checks, and with none of the user's uncommitted work. */
export const pushBranch: TeamStage = async ({ task, signal }, { tip }) => {
  const { remote, branch } = (await planOf(task)).delivery;
  if (task.record.choices.pushTo === false) return notApplicable('The task is kept local.');
  if (!(await remoteUrl(task.repository, remote))) return notApplicable(`There is no remote ${remote}.`);
  if (!branch) return notApplicable(`${remote} is on no known forge, and no branch is set to push to.`);
  // The user may have pushed it, with a consent that only they can give.
  if (task.record.pushed?.tip !== tip.id) await pushOrRecord(task, branch, signal);
  const { pushed, pushProblem } = task.record;
  if (pushProblem || !pushed) return halt(pushProblem?.message ?? 'Not pushed.');
  return done(`Pushed to ${remote}/${pushed.branch} as ${pushed.commit.slice(0, 10)}.`);
};
