import * as z from 'zod';
import { allOf } from '../connection';
import type { CiJob } from '../forge';
import type { Api } from './api';

const words = z.string().nullish();
const checkRun = z.object({
  ...{ id: z.number(), name: z.string(), status: z.string(), conclusion: words, html_url: words },
  output: z.object({ title: words, summary: words, text: words }),
});
const status = z.object({ context: z.string(), state: z.string(), description: words, target_url: words });
const annotation = z.object({ path: z.string(), start_line: z.number(), message: words });

/** By a check run's conclusion, or a status's state. All others, such as `cancelled` and `action_required`, are halted. */
const STATES: Record<string, CiJob['state']> = {
  ...{ pending: 'pending', success: 'passed', neutral: 'skipped', skipped: 'skipped' },
  ...{ failure: 'failed', error: 'failed', timed_out: 'failed' },
} as const;

/** Actions and other apps report check runs, and older services report statuses. Both give the latest of each. */
export async function readCi(api: Api, ref: string): Promise<CiJob[]> {
  const { rest, each } = api;
  const runs = await allOf(each(checkRun, (page) => rest.checks.listForRef({ ...page, ref }), 'check_runs'));
  const statuses = await allOf(
    each(status, (page) => rest.repos.getCombinedStatusForRef({ ...page, ref }), 'statuses'),
  );
  return [
    ...runs.map((run) => ({
      name: run.name,
      state: run.status === 'completed' ? (STATES[run.conclusion ?? ''] ?? 'halted') : 'pending',
      url: run.html_url ?? undefined,
      explain: () => explainRun(api, run),
    })),
    ...statuses.map(({ context, state, description, target_url }) => ({
      name: context,
      state: STATES[state] ?? 'halted',
      url: target_url ?? undefined,
      explain: () => Promise.resolve(description ?? ''),
    })),
  ];
}

/** The log of an Actions job is on another host, where no request goes. */
async function explainRun({ rest, one, here }: Api, { id, output }: z.infer<typeof checkRun>) {
  const notes = await one(z.array(annotation), rest.checks.listAnnotations({ ...here, check_run_id: id }));
  const lines = notes.map(({ path, start_line, message }) => `${path}:${start_line}: ${message ?? ''}`);
  return [output.title, output.summary, output.text, ...lines].filter(Boolean).join('\n');
}
