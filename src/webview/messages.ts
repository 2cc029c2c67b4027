import * as z from 'zod';
import { agentEvent, usage } from '../core/agent/events';
import { STAGE_IDS } from '../core/team/record';
import { report } from '../core/verdict/verdict';

// All that passes between the extension and the run panel. Each side parses what it receives.

/** What can be done with a task. Each is also the command `taskyard.<action>`. */
const action = z.enum([
  ...([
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
  ] as const),
  ...(['compare', 'pick'] as const),
  ...(['createPull', 'showPull', 'followUpPull'] as const),
  ...(['answer', 'openWindow', 'openTerminal'] as const),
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

const tone = z.enum(['quiet', 'busy', 'good', 'doubt', 'bad']);
export type Tone = z.infer<typeof tone>;

/** Names a task in a way that outlives a reload. Without `runId` it means whichever run is the latest. */
export const taskAddress = z.object({ root: z.string(), taskId: z.string(), runId: z.string().optional() });
export type TaskAddress = z.infer<typeof taskAddress>;

/** Names a run that belongs to no task, by its folder. Null stands for the bus alone. */
export const looseAddress = z.object({ root: z.string(), runDir: z.string().nullable() });

export const panelAddress = z.union([taskAddress, looseAddress]);
export type PanelAddress = z.infer<typeof panelAddress>;

/** A host that the sandbox refused. Only one that is still `refused` can be allowed. */
const refusal = z.object({ host: z.string(), state: z.enum(['refused', 'allowed', 'offline', 'invalid']) });
export type Refusal = z.infer<typeof refusal>;

const stage = z.object({
  id: z.enum(STAGE_IDS),
  number: z.int(),
  title: z.string(),
  state: z.enum(['pending', 'running', 'done', 'not_applicable', 'failed']),
  isCurrent: z.boolean(),
  note: z.string().optional(),
  start: z.number().optional(),
  end: z.number().optional(),
  runs: z.array(z.object({ label: z.string(), address: taskAddress })),
});
export type Stage = z.infer<typeof stage>;

const vote = z.object({
  reviewer: z.string(),
  outcome: z.enum(['approved', 'blocked', 'failed']),
  isVoid: z.boolean(),
  summary: z.string(),
  findings: z.array(z.string()),
  /** The implementer's, to a blocker. */
  reply: z.string().optional(),
  address: taskAddress.optional(),
});
export type Vote = z.infer<typeof vote>;

const team = z.object({
  stages: z.array(stage),
  parts: z.array(z.string()),
  votes: z.array(vote),
  quorum: z.int().optional(),
});
export type Team = z.infer<typeof team>;

/** Of a call of spec, issue, fix or impl. `body` is Markdown. */
const result = z.object({
  summary: z.string().optional(),
  rows: z.array(z.object({ label: z.string(), lines: z.array(z.string()) })),
  body: z.string().optional(),
  hasChange: z.boolean(),
});

const taskSummary = z.object({
  /** A run that belongs to no task, and the bus alone, show as a task that lacks most parts. */
  kind: z.enum(['task', 'run', 'bus']),
  title: z.string(),
  name: z.string(),
  base: z.string().optional(),
  status: z.object({ label: z.string(), tone }).optional(),
  step: z.string().optional(),
  problem: z.string().optional(),
  questions: z.array(z.string()).optional(),
  launcher: z.string().optional(),
  sandbox: z.string().optional(),
  facts: z.array(z.string()),
  usage: usage.optional(),
  /** How long its agents have worked, and since when one is working now. */
  time: z.object({ pastMs: z.number(), since: z.number().optional() }).optional(),
  isLive: z.boolean(),
  actions: z.array(action),
  needsApproval: z.boolean(),
  isAttempt: z.boolean().optional(),
  team: team.optional(),
  result: result.optional(),
  flags: z.array(z.string()),
  notes: z.array(z.string()),
  refusals: z.array(refusal),
  runs: z.array(
    z.object({
      id: z.string(),
      label: z.string(),
      durationMs: z.number().optional(),
      usage: usage.optional(),
    }),
  ),
  /** The run that the prompt, the report, the artifacts and the events belong to. */
  runId: z.string().optional(),
  prompt: z.string(),
  /** How many of the task's requests that run was given. */
  requests: z.int().optional(),
  report: report.optional(),
  /** By the log of each check that failed. */
  failingLines: z.record(z.string(), z.array(z.string())),
  artifacts: z.array(z.object({ name: z.string(), size: z.number(), file: z.string() })),
  /** Posts go to the first, which need not exist yet. */
  buses: z.array(z.object({ name: z.string(), file: z.string(), exists: z.boolean() })),
  busTaskId: z.string().optional(),
});
export type TaskSummary = z.infer<typeof taskSummary>;

const changedFile = z.object({
  status: z.enum(['added', 'modified', 'deleted', 'renamed']),
  path: z.string(),
  oldPath: z.string(),
  added: z.int().optional(),
  removed: z.int().optional(),
});
export type ChangedFile = z.infer<typeof changedFile>;

/** What git has of a task. It is apart from the summary, as it is larger and changes less often. */
const work = z.object({
  requests: z.array(z.object({ text: z.string(), isCut: z.boolean() })),
  taskFile: z.string().optional(),
  queued: z.array(z.string()),
  files: z.array(changedFile),
  /** For all changed files, of which `files` may be the first only. */
  totals: z.object({ files: z.int(), added: z.int(), removed: z.int() }),
  /** What tells a path from other text: the folders that stand for the top of the files, and what is there. */
  roots: z.array(z.string()),
  names: z.array(z.string()),
  problem: z.string().optional(),
});
export type Work = z.infer<typeof work>;

/** The attempts of a group, the best first. */
const attempts = z.object({
  reason: z.string(),
  rows: z.array(
    z.object({
      taskId: z.string(),
      label: z.string(),
      rank: z.int().optional(),
      status: z.object({ label: z.string(), tone }),
      isBest: z.boolean(),
      isPicked: z.boolean(),
      verdict: report.shape.verdict.optional(),
      proof: report.shape.proof.unwrap().shape.outcome.optional(),
      flags: z.array(z.string()),
      problem: z.string().optional(),
      diffstat: work.shape.totals.optional(),
      agentMs: z.number().optional(),
      costUsd: z.number().optional(),
      actions: z.array(action),
    }),
  ),
});
export type Attempts = z.infer<typeof attempts>;

const busEntry = z.object({
  type: z.string(),
  agent: z.string(),
  body: z.string(),
  file: z.string(),
  timestamp: z.string().optional(),
  messageId: z.string().optional(),
  relatesTo: z.string().optional(),
  taskId: z.string().optional(),
  runId: z.string().optional(),
});
export type BusEntry = z.infer<typeof busEntry>;

export const busFilter = z.object({
  type: z.string(),
  taskId: z.string(),
  runId: z.string(),
  text: z.string(),
});

export const POST_TYPES = ['FACT', 'DECISION', 'QUESTION', 'ANSWER', 'REVIEW'] as const;

/** Where a post goes, and what it answers. */
export const postTarget = busEntry.pick({ file: true, relatesTo: true, taskId: true });

/** Times are in milliseconds. One that is running has no end. */
const timedRun = z.object({
  id: z.string(),
  parent: z.string().optional(),
  title: z.string(),
  label: z.string(),
  tone,
  task: z.string().optional(),
  start: z.number(),
  end: z.number().optional(),
  address: panelAddress,
});
export type TimedRun = z.infer<typeof timedRun>;

const spot = z.object({ at: z.int().nonnegative(), stream: z.enum(['stdout', 'stderr']).optional() });
export type Spot = z.infer<typeof spot>;

const passage = z.object({ event: agentEvent, spot });
export type Passage = z.infer<typeof passage>;

/** `all` and `tail` replace what the page has, with a whole file or with its end. `more` adds to it. */
const mode = z.enum(['all', 'tail', 'more']);
export type Mode = z.infer<typeof mode>;

export const TABS = [
  'Stages',
  'Transcript',
  'Result',
  'Checks',
  'Changes',
  'Artifacts',
  'Messages',
  'Timeline',
  'Attempts',
] as const;
export type Tab = (typeof TABS)[number];

/** The same for all runs of a task. */
export function subjectKey(address: PanelAddress): string {
  return JSON.stringify([address.root, 'taskId' in address ? address.taskId : address.runDir]);
}

export function draftKey(box: 'followUp' | 'post', address: PanelAddress): string {
  return `${box} ${subjectKey(address)}`;
}

export const toPage = z.discriminatedUnion('type', [
  z.object({ type: z.literal('task'), address: panelAddress, task: taskSummary }),
  z.object({ type: z.literal('work'), work }),
  z.object({ type: z.literal('events'), mode, items: z.array(passage) }),
  z.object({ type: z.literal('part'), items: z.array(passage), next: spot.optional() }),
  z.object({
    type: z.literal('hits'),
    query: z.string(),
    hits: z.array(z.object({ spot, excerpt: z.string() })),
    hasMore: z.boolean(),
  }),
  z.object({ type: z.literal('bus'), mode, items: z.array(busEntry) }),
  z.object({ type: z.literal('found'), filter: busFilter, items: z.array(busEntry), total: z.int() }),
  z.object({ type: z.literal('timeline'), runs: z.array(timedRun) }),
  z.object({
    type: z.literal('drafts'),
    drafts: z.record(z.string(), z.string()),
    sending: z.array(z.string()),
  }),
  /** The end of a send. Only a text that `isTaken` leaves its box. */
  z.object({ type: z.literal('sent'), key: z.string(), isTaken: z.boolean() }),
  z.object({ type: z.literal('gone') }),
  z.object({ type: z.literal('attempts'), attempts: attempts.optional() }),
  /** A command asks for this tab. */
  z.object({ type: z.literal('tab'), tab: z.enum(TABS) }),
]);
export type ToPage = z.infer<typeof toPage>;

export const toExtension = z.discriminatedUnion('type', [
  z.object({ type: z.literal('ready') }),
  /** Only what this tab shows is kept current. */
  z.object({ type: z.literal('watch'), tab: z.enum(TABS) }),
  /** Without an `address`, for the task that is shown. */
  z.object({ type: z.literal('action'), action, address: taskAddress.optional() }),
  z.object({ type: z.literal('diffAttempts'), otherId: z.string() }),
  z.object({ type: z.literal('show'), address: panelAddress }),
  z.object({ type: z.literal('allow'), host: z.string() }),
  z.object({ type: z.literal('open'), file: z.string() }),
  z.object({ type: z.literal('openPath'), path: z.string(), line: z.int().positive().optional() }),
  z.object({ type: z.literal('openDiff'), path: z.string() }),
  z.object({ type: z.literal('openUrl'), url: z.url({ protocol: /^https?$/ }) }),
  z.object({ type: z.literal('seek'), spot, side: z.enum(['from', 'before']) }),
  z.object({ type: z.literal('follow') }),
  z.object({ type: z.literal('search'), query: z.string().min(1) }),
  z.object({ type: z.literal('searchBus'), filter: busFilter }),
  z.object({ type: z.literal('draft'), key: z.string(), text: z.string() }),
  z.object({ type: z.literal('followUp'), address: taskAddress, text: z.string() }),
  z.object({
    type: z.literal('post'),
    address: panelAddress,
    text: z.string(),
    kind: z.enum(POST_TYPES),
    target: postTarget,
  }),
]);
export type ToExtension = z.infer<typeof toExtension>;

export type Tagged<Union, Type> = Extract<Union, { type: Type }>;
