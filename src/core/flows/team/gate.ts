import { notApplicable, type TeamStage } from './stage';

export const qualityGate: TeamStage = () =>
  Promise.resolve(notApplicable('No source of diagnostics is configured.'));
