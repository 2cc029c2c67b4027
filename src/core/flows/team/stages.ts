import type { StageId } from '../../team/record';
import { awaitCi } from './ci';
import { qualityGate } from './gate';
import { implement } from './implement';
import { pushBranch } from './push';
import { rebaseAndTidy } from './rebase';
import { review, studyAuthorship } from './review';
import type { TeamStage } from './stage';
import { plan, prepare, readDocs, research, takeBaseline } from './study';
import { runTests } from './test';

export const STAGES: Record<StageId, TeamStage> = {
  prepare,
  docs: readDocs,
  research,
  plan,
  baseline: takeBaseline,
  implement,
  gate: qualityGate,
  test: runTests,
  authorship: studyAuthorship,
  review,
  rebase: rebaseAndTidy,
  push: pushBranch,
  ci: awaitCi,
};
