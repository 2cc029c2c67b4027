import * as z from 'zod';
import { lastLines } from '../text';
import type { Api } from './api';
import type { CiJob, Forge, IssueAddress } from './forge';

const author = z.object({ username: z.string() }).transform(({ username }) => username);
const issue = z.object({ title: z.string(), description: z.string().nullish(), author });
const note = z.object({ body: z.string(), author, system: z.boolean(), internal: z.boolean().optional() });

const pipeline = z.object({
  ...{ id: z.number(), status: z.string(), ref: z.string() },
  ...{ web_url: z.string().optional() },
});
const job = z.object({
  ...{ id: z.number(), name: z.string(), allow_failure: z.boolean() },
  failure_reason: z.string().nullish(),
});

/** All others, such as `created` and `waiting_for_resource`, are pending. */
const STATES: Record<string, CiJob['state']> = {
  ...{ success: 'passed', failed: 'failed', skipped: 'skipped' },
  ...{ canceled: 'halted', manual: 'halted' },
} as const;
const MAX_LOGS = 3;

export const gitlab: Forge = {
  name: 'GitLab',
  publicApi: 'https://gitlab.com/api/v4',
  apiVariable: 'GITLAB_API_URL',
  tokenVariables: ['GITLAB_TOKEN'],
  headers: { accept: 'application/json' },
  siteOf: (api) => new URL(api.href.replace(/api\/v4\/$/, '')),
  issuePath: /^([\w.-]+(?:\/[\w.-]+)+?)(?:\/-)?\/(?:issues|work_items)\/(\d+)\/?$/i,
  async readIssue(api, address) {
    const { description, ...rest } = await api.get(pathOf(address), issue);
    return { ...rest, body: description ?? '' };
  },
  async *readComments(api, address) {
    // A system note is an event, such as a new label. An internal one is not for all who can read the task's commit.
    for await (const page of api.pages(`${pathOf(address)}/notes?sort=asc&order_by=created_at`, note))
      yield page
        .filter(({ system, internal }) => !system && !internal)
        .map(({ author, body }) => ({ author, body }));
  },
  async readCi(api, { project, commit }) {
    const root = `projects/${encodeURIComponent(project)}`;
    const found = await api.all(`${root}/pipelines?sha=${commit}&order_by=id&sort=asc`, pipeline);
    // A pipeline that was run anew replaces the one before it.
    return [...new Map(found.map((it) => [it.ref, it])).values()].map(({ id, status, web_url }) => ({
      name: `pipeline ${id}`,
      state: STATES[status] ?? 'pending',
      url: web_url,
      explain: () => explainPipeline(api, root, id),
    }));
  },
};

async function explainPipeline(api: Api, root: string, id: number): Promise<string> {
  const failed = await api.all(`${root}/pipelines/${id}/jobs?scope[]=failed`, job);
  const parts: string[] = [];
  for (const { id, name, failure_reason } of failed.filter((it) => !it.allow_failure)) {
    const log = parts.length < MAX_LOGS ? await api.tail(`${root}/jobs/${id}/trace`).catch(() => '') : '';
    parts.push(`Job ${name}: ${failure_reason ?? 'failed'}\n${lastLines(log, 40).slice(-2500)}`);
  }
  return parts.join('\n');
}

function pathOf({ project, number }: IssueAddress): string {
  return `projects/${encodeURIComponent(project)}/issues/${number}`;
}
