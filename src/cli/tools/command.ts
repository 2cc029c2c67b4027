import path from 'node:path';
import { Command, CommanderError } from 'commander';
import { version } from '../../../package.json';
import { TaskyardError } from '../../core/errors';
import { startTask, stopTask } from '../../core/flows/start';
import { showTask, waitForTask } from '../../core/flows/status';
import { newToolTask } from '../../core/flows/tools/call';
import { EarlyEnd, NothingToDo } from '../../core/flows/tools/failure';
import { toolOf } from '../../core/flows/tools/tool';
import { undoCaller } from '../../core/launcher/caller';
import type { Task } from '../../core/task/task';
import { toolEnvelope, type Call } from '../../core/tool/envelope';
import { kindOf } from '../../core/tool/input';
import { TOOL_NAMES, type ToolName } from '../../core/tool/record';
import { transcriptPages } from '../looking';
import { Output } from '../output';
import { renderEvent } from '../render';
import { currentRepository, requireReady, showingProgress } from '../tasks';
import { TOOL_FLAGS, withSharedFlags, type SharedFlags } from './flags';

// The tools have agent-fox's interface, not that of the other commands: always one envelope, and help on stderr.

/** For the help and for completion. `runTool` gets their calls. */
export function addToolCommands(program: Command): void {
  for (const name of TOOL_NAMES) declare(program.command(name), name);
}

/** Undefined unless `args` call a tool. */
export function runTool(args: string[]): Promise<number> | undefined {
  const [first, ...rest] = args[0] === '--json' ? args.slice(1) : args;
  const name = TOOL_NAMES.find((it) => it === first);
  return name && answerCall(name, rest);
}

function declare(command: Command, name: ToolName): Command {
  const help = name === 'impl' ? "a spec's id, name or folder" : "text, a file, - or an issue's URL";
  return withSharedFlags(TOOL_FLAGS[name](command)).argument('[input]', help);
}

async function answerCall(name: ToolName, args: string[]): Promise<number> {
  const output = new Output(true);
  const call: Call = { name, started: new Date(), stage: 'usage', warnings: [] };
  const command = declare(new Command(`taskyard ${name}`), name)
    .version(version)
    .option('--json', 'has no effect: the answer is always JSON')
    .configureOutput({ outputError: () => {}, writeOut: (text) => writeHuman(text) })
    .exitOverride();
  let failure: unknown;
  try {
    const [argument] = command.parse(withLongFlags(command, args), { from: 'user' }).args;
    if (argument === undefined) return (command.outputHelp(), 2);
    await makeCall(call, argument, command.opts(), output);
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return 0;
    if (error instanceof EarlyEnd) call.result = error.result;
    if (error instanceof NothingToDo) call.warnings.push(error.message);
    else failure = error instanceof CommanderError ? usageError(name, error) : error;
  }
  const { text, code } = toolEnvelope(call, failure);
  await output.stream(text);
  return code;
}

function writeHuman(text: string): void {
  (text.trim() === version ? process.stdout : process.stderr).write(text);
}

/** Go takes `-dry-run` for `--dry-run`, and scripts rely on that. */
function withLongFlags({ options }: Command, args: string[]): string[] {
  const names = new Set(['--help', ...options.map(({ long }) => long)]);
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  return args.map((word, index) => (index < end && names.has(`-${word.split('=')[0]}`) ? `-${word}` : word));
}

function usageError(name: ToolName, { code, message }: CommanderError): TaskyardError {
  const cause =
    code === 'commander.excessArguments'
      ? 'There can be one input only, so put text in quotes'
      : message.replace(/^error: |\.$/g, '');
  return new TaskyardError('usage', `${cause}. "taskyard ${name} --help" shows the usage.`);
}

async function makeCall(call: Call, argument: string, flags: SharedFlags, output: Output): Promise<void> {
  const { launcher, sandbox, devcontainer, clean, variant, maxTurns, trustProject } = flags;
  await undoCaller();
  const kind = await kindOf(argument);
  const repository = await currentRepository(path.resolve(flags.dir ?? '.'));
  call.stage = 'preflight';
  const task = await newToolTask(repository, {
    ...{
      name: call.name,
      argument,
      kind,
      flags,
      env: process.env,
      clean,
      choices: { sandbox, devcontainer },
    },
    ...{ launcher, variant, model: flags.model || undefined, vendor: flags.vendor },
    ...{ maxTurns, budgetUsd: flags.budget, phaseSeconds: flags.phaseTimeout, trustProject },
    warn: (text) => void call.warnings.push(text),
    onInput: (input) => (call.input = input),
  });
  const earlier = task.record.runs.map(({ id }) => id);
  const work = () => seeThrough(task, flags, output, earlier);
  try {
    await (flags.quiet ? work() : showingProgress(output, task, work));
  } finally {
    const { state, runs } = await showTask(task);
    const { warnings, result, ...told } = toolOf(task);
    const about = { name: task.record.name, state, runs: runs.map(({ id, dir }) => ({ id, dir })) };
    Object.assign(call, told, {
      warnings: [...call.warnings, ...warnings],
      result: { ...result, task: about },
    });
  }
  const view = await showTask(task);
  const problem = view.problem ?? toolOf(task).problem;
  if (problem) throw new TaskyardError(problem.category, problem.message);
  requireReady(view);
}

/** Unlike `--wait`, this ends the task with the command: a script that gives up must not have an issue filed later. */
async function seeThrough(task: Task, flags: SharedFlags, output: Output, earlier: string[]): Promise<void> {
  for (const name of ['SIGINT', 'SIGTERM'])
    process.on(name, () => void stopTask({ ...task }).catch(() => {}));
  await startTask(task);
  const shown = [
    ...(flags.verbose ? ['tool_call', 'notice'] : []),
    ...(flags.showText ? ['text', 'output'] : []),
  ];
  if (shown.length === 0) return waitForTask(task);
  for await (const { run, events } of transcriptPages(task, true)) {
    const text = events.filter(({ type }) => shown.includes(type)).map(renderEvent);
    if (text.length > 0 && !earlier.includes(run.id)) output.progress(text.join('').trimEnd());
  }
}
