import * as z from 'zod';
import type { Api } from './api';
import type { CiJob, Forge, Post } from './forge';

// A deleted account is null, and so is the body of an issue that has only a title.
const post = z.object({ user: z.object({ login: z.string() }).nullish(), body: z.string().nullish() });
const issue = post.extend({ title: z.string() });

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

export const github: Forge = {
  name: 'GitHub',
  publicApi: 'https://api.github.com',
  apiVariable: 'GITHUB_API_URL',
  tokenVariables: ['GITHUB_TOKEN', 'GH_TOKEN'],
  headers: { accept: 'application/vnd.github+json', 'x-github-api-version': '2022-11-28' },
  // Enterprise Server has its API at /api/v3, and the others on a host of its own.
  siteOf: ({ protocol, host, pathname }) =>
    new URL(`${protocol}//${pathname === '/' ? host.replace(/^api\./, '') : host}`),
  issuePath: /^([\w.-]+\/[\w.-]+)\/issues\/(\d+)\/?$/i,
  async readIssue(api, { project, number }) {
    const found = await api.get(`repos/${project}/issues/${number}`, issue);
    return { ...postOf(found), title: found.title };
  },
  async *readComments(api, { project, number }) {
    for await (const page of api.pages(`repos/${project}/issues/${number}/comments`, post))
      yield page.map(postOf);
  },
  // Actions and other apps report check runs, and older services report statuses. Both give the latest of each.
  async readCi(api, { project, commit }) {
    const runs = await api.all(`repos/${project}/commits/${commit}/check-runs`, checkRun, 'check_runs');
    const statuses = await api.all(`repos/${project}/commits/${commit}/status`, status, 'statuses');
    return [
      ...runs.map((run) => ({
        name: run.name,
        state: run.status === 'completed' ? (STATES[run.conclusion ?? ''] ?? 'halted') : 'pending',
        url: run.html_url ?? undefined,
        explain: () => explainRun(api, project, run),
      })),
      ...statuses.map(({ context, state, description, target_url }) => ({
        name: context,
        state: STATES[state] ?? 'halted',
        url: target_url ?? undefined,
        explain: () => Promise.resolve(description ?? ''),
      })),
    ];
  },
};

/** The log of an Actions job is on another host, where no request goes. */
async function explainRun(api: Api, project: string, { id, output }: z.infer<typeof checkRun>) {
  const notes = await api.get(`repos/${project}/check-runs/${id}/annotations`, z.array(annotation));
  const lines = notes.map(({ path, start_line, message }) => `${path}:${start_line}: ${message ?? ''}`);
  return [output.title, output.summary, output.text, ...lines].filter(Boolean).join('\n');
}

function postOf({ user, body }: z.infer<typeof post>): Post {
  return { author: user?.login ?? 'ghost', body: body ?? '' };
}
