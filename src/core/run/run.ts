import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { Agent, Call } from '../agent/agent';
import { usageSince, type AgentEvent } from '../agent/events';
import { BUS_NAME, busFile } from '../bus/bus';
import { busTaskId } from '../bus/entry';
import { Relay } from '../bus/relay';
import { asTaskyardError, TaskyardError } from '../errors';
import type { Repository } from '../git/repository';
import type { Launcher } from '../launcher/launcher';
import type { Sandbox } from '../sandbox/sandbox';
import { redact } from '../secrets';
import { emptyFolder } from '../store/files';
import { clip } from '../text';
import type { Workspace } from '../workspace/layout';
import { attend } from './attend';
import { whileServing, type Handler } from './channel';
import {
  recordEnd,
  recordStart,
  RUN_FILES,
  updateRun,
  writeRun,
  type RunRecord,
  type RunRef,
} from './folder';
import { problemOf } from './problem';

const MAX_SUMMARY_LENGTH = 64 * 1024;

/** Where, and as whom, an agent runs. */
export interface Stage {
  repository: Repository;
  workspace: Workspace;
  sandbox: Sandbox;
  launcher: Launcher;
  /** Values that the agent is given, and that must reach no record. */
  secrets: string[];
  /** What the agent may ask of Taskyard from inside the sandbox. */
  handlers?: Record<string, Handler>;
}

export type ToolPolicy = 'all' | 'read-only';

export interface RunRequest extends Pick<
  RunRecord,
  'task' | 'reason' | 'requests' | 'session' | 'parent' | 'role'
> {
  prompt: string;
  /** Default: all. */
  tools?: ToolPolicy;
  timeouts: { agent: number; stall: number };
  signal: AbortSignal;
  onStart?(): void;
}

export type RunOutcome = Pick<RunRecord, 'session' | 'usage' | 'problem' | 'summary'>;

/** Invokes the agent once, resuming `request.session` if there is one, and keeps the evidence in `run`. */
export async function runAgent(stage: Stage, run: RunRef, asked: RunRequest): Promise<RunOutcome> {
  const briefing = !asked.session && stage.launcher.equipment?.briefing;
  const request = briefing ? { ...asked, prompt: `${asked.prompt}\n${briefing}` } : asked;
  const { task, reason, requests, parent, role } = request;
  await writeRun(run, {
    task,
    launcher: stage.launcher.name,
    reason,
    requests,
    parent,
    role,
    startedAt: new Date().toISOString(),
  });
  const outcome: RunOutcome = {};
  try {
    const exit = await invoke(stage, run, request, async (event) => {
      Object.assign(outcome, learn(event, outcome, request, stage.launcher.agent));
      // Stored at once, so that a run which is cut short can be resumed.
      if (event.type === 'session') await updateRun(run, { session: outcome.session });
    });
    outcome.problem = await problemOf(stage.launcher, run, request, exit, outcome.problem);
    await recordEnd(run, {
      ...outcome,
      summary: outcome.summary && clip(outcome.summary, MAX_SUMMARY_LENGTH),
      exitCode: exit.code,
    });
    return outcome;
  } catch (error) {
    const { category, message } = asTaskyardError(error);
    await recordEnd(run, { ...outcome, exitCode: 1, problem: { category, message } });
    throw error;
  }
}

async function invoke(
  stage: Stage,
  run: RunRef,
  request: RunRequest,
  onEvent: (event: AgentEvent) => Promise<void>,
) {
  const { repository, workspace, sandbox, launcher } = stage;
  const { secrets } = stage;
  const call = callOf(stage, request);
  const readOnly = call.isReadOnly ? launcher.agent.readOnly : undefined;
  const argv = [...launcher.command, ...launcher.agent.args(call)];
  await writeFile(path.join(run.dir, RUN_FILES.events), '');
  await writeFile(path.join(run.dir, RUN_FILES.prompt), redact(request.prompt, secrets));
  // No agent is running now, so what an earlier one left here, links included, is gone before anything is written.
  await emptyFolder(workspace.channel);
  for (const [name, text] of Object.entries({ ...readOnly?.files, [RUN_FILES.prompt]: request.prompt }))
    await writeFile(path.join(workspace.channel, name), text, { flag: 'wx' });

  const stamp = {
    agent: `${launcher.agentName}-${request.role ?? 'implementation-1'}`,
    runId: run.id,
    taskId: busTaskId(request.task),
  };
  const relay = new Relay(
    { bus: busFile(repository), run: path.join(workspace.channel, BUS_NAME) },
    stamp,
    secrets,
  );
  const { channel } = sandbox.places;
  const env = {
    RUN_ID: run.id,
    RUNS_DIR: channel,
    TASKYARD_CHANNEL: channel,
    MESSAGE_BUS: `${channel}/${BUS_NAME}`,
    PROMPT: call.promptFile,
    ...readOnly?.env,
  };
  const onStart = async (pid: number) => {
    const places = { checkout: repository.root, workspace: workspace.files };
    const command = redact(argv.join(' '), secrets);
    await recordStart(run, { ...places, launcher: launcher.name, agent: launcher.agentName, command, pid });
    request.onStart?.();
  };
  try {
    await relay.start();
    const command = { argv, env, role: 'agent', isReadOnly: call.isReadOnly } as const;
    return await whileServing(workspace.channel, stage.handlers ?? {}, () =>
      attend(stage, run, { ...request, command, call, onStart, onEvent }),
    );
  } finally {
    await relay.stop();
  }
}

export { busTaskId };

function callOf({ launcher, sandbox }: Stage, { session, tools }: RunRequest): Call {
  const isReadOnly = tools === 'read-only';
  if (isReadOnly && !launcher.agent.readOnly && !sandbox.canRefuseWrites) {
    const advice = 'Use the sandbox "os", or another launcher.';
    throw new TaskyardError(
      'sandbox',
      `${launcher.name} has no read-only mode, and this sandbox cannot refuse its writes. ${advice}`,
    );
  }
  const { root, channel } = sandbox.places;
  return {
    ...{ model: launcher.model, env: launcher.env, isReadOnly },
    ...{ resume: session?.id, session: session?.id ?? randomUUID() },
    ...{ root, channel, promptFile: `${channel}/${RUN_FILES.prompt}` },
  };
}

function learn(event: AgentEvent, { session }: RunOutcome, request: RunRequest, agent: Agent): RunOutcome {
  const before = request.session?.reported;
  if (event.type === 'session') return { session: { id: event.id, reported: before } };
  if (event.type !== 'result') return {};
  return {
    session: session && { id: session.id, reported: event.usage ?? before },
    usage: event.usage && usageSince(before, event.usage, agent.runningTotals),
    problem: event.problem,
    summary: event.text,
  };
}
