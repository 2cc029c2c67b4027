import {
  isApproved,
  STAGE_IDS,
  STAGE_TITLES,
  stageIn,
  type Part,
  type Review,
  type StageId,
  type StageRecord,
  type TeamRecord,
} from './record';

export interface StageView extends StageRecord {
  number: number;
  id: StageId;
  title: string;
}

export interface ReviewView extends Review {
  /** The work has changed since. */
  isVoid: boolean;
}

export interface TeamView {
  /** All 13. */
  stages: StageView[];
  parts: Part[];
  /** Oldest first. */
  reviews: ReviewView[];
  round: number;
  /** Known once the review has begun. */
  quorum?: number;
  isApproved: boolean;
}

/** `tree` is the work as it is now. */
export function viewTeam(team: TeamRecord, tree: string | undefined, isAtWork: boolean): TeamView {
  const stages = STAGE_IDS.map((id, number): StageView => {
    const stage = { number, id, title: STAGE_TITLES[id], ...stageIn(team, id) };
    return stage.state === 'running' && !isAtWork
      ? { ...stage, state: 'pending', note: 'Interrupted.' }
      : stage;
  });
  return {
    stages,
    parts: team.parts,
    reviews: team.reviews.map((review) => ({ ...review, isVoid: review.tree !== tree })),
    round: team.round,
    quorum: team.quorum,
    isApproved: isApproved(team, tree),
  };
}
