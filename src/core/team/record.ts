import * as z from 'zod';

// A team's part of its task's record: what views show, and what the flow resumes from.

/** In order. A stage's number is its place here, from 0. */
export const STAGE_TITLES = {
  prepare: 'Prepare',
  docs: 'Read the docs',
  research: 'Research',
  plan: 'Plan',
  baseline: 'Baseline',
  implement: 'Implement',
  gate: 'Quality gate',
  test: 'Test',
  authorship: 'Authorship',
  review: 'Review',
  rebase: 'Rebase',
  push: 'Push',
  ci: 'Watch CI',
} as const;
export type StageId = keyof typeof STAGE_TITLES;
export const STAGE_IDS = Object.keys(STAGE_TITLES) as StageId[];

const stageId = z.enum(STAGE_IDS);

const stageRecord = z.object({
  state: z.enum(['pending', 'running', 'done', 'not_applicable', 'failed']),
  /** One line on what it came to. It can hold an agent's words. */
  note: z.string().optional(),
  /** The ids of its runs, of every round. */
  runs: z.array(z.string()).default([]),
  /** Of the last time that it ran. */
  startedAt: z.string().optional(),
  endedAt: z.string().optional(),
});
export type StageRecord = z.infer<typeof stageRecord>;
export type StageState = StageRecord['state'];

/** The gravest first. */
export const SEVERITIES = ['blocker', 'major', 'minor', 'nit'] as const;

const finding = z.object({
  severity: z.enum(SEVERITIES),
  file: z.string().optional(),
  line: z.int().optional(),
  text: z.string(),
});
export type Finding = z.infer<typeof finding>;

const review = z.object({
  /** Its seat, as in `review-2`. */
  reviewer: z.string(),
  launcher: z.string(),
  vendor: z.string(),
  /** Stands for the change that was reviewed, whatever commit that lies on. */
  change: z.string(),
  /** The last tree that was found to hold that change. */
  tree: z.string(),
  outcome: z.enum(['approved', 'blocked', 'failed']),
  /** For one that failed, why. */
  summary: z.string(),
  findings: z.array(finding),
  run: z.string().optional(),
  endedAt: z.string(),
});
export type Review = z.infer<typeof review>;

const part = z.object({
  title: z.string(),
  /** The name of the task that it is done in. None for the only part, which is done in the team's own. */
  task: z.string().optional(),
  state: z.enum(['pending', 'done', 'merged']),
});
export type Part = z.infer<typeof part>;

export const teamRecord = z.object({
  /** As the user named them. With none, the config decides, or else what is ready. */
  launchers: z.array(z.string()).default([]),
  /** One that is absent is pending. */
  stages: z.partialRecord(stageId, stageRecord).default({}),
  /** How many of the task's requests (the task, then its follow-ups) the stages are about. */
  requests: z.int().default(0),
  /** How many times the work has gone back to be mended since the last request. */
  round: z.int().default(0),
  /** What the implementation has to mend in `tree`. */
  mend: z.object({ from: stageId, text: z.string(), tree: z.string() }).optional(),
  parts: z.array(part).default([]),
  /** The work that the stages after the implementation are about. */
  tree: z.string().optional(),
  reviews: z.array(review).default([]),
  quorum: z.int().optional(),
  /** The tree that a quorum approved. */
  approved: z.string().optional(),
});
export type TeamRecord = z.infer<typeof teamRecord>;

export function stageIn({ stages }: TeamRecord, id: StageId): StageRecord {
  return stages[id] ?? { state: 'pending', runs: [] };
}

export function isFinished({ state }: StageRecord): boolean {
  return state === 'done' || state === 'not_applicable';
}

/** True also for a task that has no team, and so needs no approval. */
export function isApproved(team: TeamRecord | undefined, tree: string | undefined): boolean {
  return !team || (tree !== undefined && team.approved === tree);
}
