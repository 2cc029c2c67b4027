import { Option, type Command } from 'commander';
import * as z from 'zod';
import { allowHosts, approve } from '../core/config/approval';
import { loadConfig, openRequests } from '../core/config/config';
import { configFile } from '../core/config/schema';
import { TaskyardError } from '../core/errors';
import { diagnose, type Finding } from '../core/flows/machine/doctor';
import { describeWarmth, warm } from '../core/flows/machine/warm';
import { bulleted, counted } from '../core/text';
import { addCompletionCommands } from './compat/completion';
import { runDemo, type DemoOptions } from './demo';
import { paint, type Output } from './output';
import { currentRepository } from './tasks';

const STATUS_COLORS = { ok: 'green', warning: 'yellow', problem: 'red' } as const;

/** The commands that get a machine or a repository ready. */
export function addSetupCommands(program: Command, output: Output): void {
  program
    .command('approve')
    .description("allow what this repository's config or devcontainer asks for beyond the sandbox")
    .action(async () => {
      const repository = await currentRepository();
      const approved = await openRequests(repository);
      await approve(repository, approved);
      const text =
        approved.length > 0
          ? `This repository may now:\n${bulleted(approved, Infinity)}`
          : 'Nothing needs approval.';
      output.answer({ approved }, text);
    });

  program
    .command('allow')
    .description("let this repository's sandboxes reach a host, running ones too")
    .argument('<host...>', 'example.com, *.example.com or example.com:8443')
    .action(async (hosts: string[]) => {
      const repository = await currentRepository();
      await allowHosts(repository, hosts);
      if ((await loadConfig(repository)).boundary.network === 'none')
        output.warn('The config says "network": "none", which overrides this.');
      output.answer({ hosts }, `This repository's sandboxes may now reach:\n${bulleted(hosts)}`);
    });

  program
    .command('doctor')
    .description('try each thing that a task needs, and say how to mend what is missing')
    .action(async () => {
      const findings = await diagnose(
        (await currentRepository().catch(() => undefined))?.root ?? process.cwd(),
      );
      output.answer({ findings }, renderFindings(findings));
      const problems = findings.filter(({ status }) => status === 'problem');
      if (problems.length === 0) return;
      const names = problems.map(({ name }) => name).join(', ');
      throw new TaskyardError(
        'setup',
        `${counted(problems.length, 'problem')} to mend before a task can run: ${names}.`,
      );
    });

  program
    .command('warm')
    .description('prepare a spare workspace, so that the next task starts at once')
    .addOption(new Option('--if-large').hideHelp())
    .action(async ({ ifLarge }: { ifLarge?: boolean }) => {
      const warmth = await warm(await currentRepository(), { isAsked: !ifLarge });
      output.answer(warmth, `Workspaces: ${describeWarmth(warmth)}`);
    });

  program
    .command('demo')
    .description('take a task from prompt to landing in a new sample repository')
    .argument('[folder]', 'where to make it (default: a temporary folder)')
    .option('--scripted', 'use the scripted demo agent even if a real one is logged in')
    .option('--no-land', 'start the task, and leave the rest to you')
    .action((folder: string | undefined, options: DemoOptions) => runDemo(output, { ...options, folder }));

  addCompletionCommands(program);

  program.command('config-schema', { hidden: true }).action(() => {
    const schema = {
      ...z.toJSONSchema(configFile, { target: 'draft-7', io: 'input' }),
      allowTrailingCommas: true,
    };
    output.answer(schema, JSON.stringify(schema, null, 2));
  });
}

function renderFindings(findings: Finding[]): string {
  const width = Math.max(...findings.map(({ name }) => name.length));
  const lines = findings.map(({ name, status, detail }) => {
    const text = `${name.padEnd(width)}  ${detail.replaceAll('\n', `\n${' '.repeat(width + 11)}`)}`;
    return `${paint(STATUS_COLORS[status], status.padEnd(7))}  ${paint(undefined, text)}`;
  });
  return lines.join('\n');
}
