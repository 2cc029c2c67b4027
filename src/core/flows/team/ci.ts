import { notApplicable, type TeamStage } from './stage';

export const watchCi: TeamStage = () => Promise.resolve(notApplicable('Nothing was pushed.'));
