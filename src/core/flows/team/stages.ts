import type { StageId } from '../../team/record';
import { awaitCi } from './ci';
import { qualityGate } from './gate';
import { pushBranch } from './push';
import type { TeamStage } from './stage';

export const STAGES: Partial<Record<StageId, TeamStage>> = {
  gate: qualityGate,
  push: pushBranch,
  ci: awaitCi,
};
