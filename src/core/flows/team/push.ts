import { notApplicable, type TeamStage } from './stage';

export const pushBranch: TeamStage = () => Promise.resolve(notApplicable('A team does not push yet.'));
