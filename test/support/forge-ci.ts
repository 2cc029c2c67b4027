export const PROJECT = 'acme/app';

/**
 * Answers the requests about the CI of `PROJECT`. At each look, `ci(commit)` gives that commit's `checkRuns` and
 * `statuses`, or its `pipelines`, in the forge's own words; or else an `answer`.
 */
export function ciAnswer(kind, ci, pageOf) {
  let now;
  const look = (commit) => (now = { checkRuns: [], statuses: [], pipelines: [], ...ci(commit) }).answer;
  const jobs = () => now.pipelines.flatMap((it) => (it.jobs ?? []).map((job) => ({ ...job, of: it.id })));
  const routes = {
    github: {
      'commits/(\\w+)/check-runs': (url, commit) =>
        look(commit) ?? pageOf(now.checkRuns.map(checkRun), url, 'check_runs'),
      'commits/(\\w+)/status'(url) {
        const [status, headers, page] = pageOf(now.statuses, url, 'statuses');
        // With no status at all, the combined state is pending for ever.
        const has = (...states) => now.statuses.some(({ state }) => states.includes(state));
        const state = has('failure', 'error')
          ? 'failure'
          : has('pending') || !has('success')
            ? 'pending'
            : 'success';
        return [status, headers, { state, ...page }];
      },
      // A job of Actions, whose log is behind a signed link.
      'actions/jobs/(\\d+)/logs': (_url, id) => [302, { location: now.checkRuns[id].logUrl }, ''],
      'check-runs/(\\d+)/annotations': (url, id) => pageOf(now.checkRuns[id].annotations ?? [], url),
    },
    gitlab: {
      pipelines(url) {
        const refusal = look(url.searchParams.get('sha'));
        const all = now.pipelines.map(({ id, status, ref = 'task' }) => ({
          id,
          status,
          ref,
          source: 'push',
        }));
        return refusal ?? pageOf(url.searchParams.get('sort') === 'asc' ? all : all.reverse(), url);
      },
      'pipelines/(\\d+)/jobs'(url, id) {
        const scopes = ['scope', 'scope[]'].flatMap((name) => url.searchParams.getAll(name));
        const own = jobs().filter(
          (it) => it.of === Number(id) && (!scopes.length || scopes.includes(it.status)),
        );
        return pageOf(
          own.map(({ id, name, status, allow_failure = false }) => ({ id, name, status, allow_failure })),
          url,
        );
      },
      'jobs/(\\d+)/trace': (_url, id) => [
        200,
        { 'content-type': 'text/plain' },
        jobs().find((it) => it.id === Number(id)).trace,
      ],
    },
  }[kind];
  const root =
    kind === 'github' ? `/api/v3/repos/${PROJECT}` : `/api/v4/projects/${encodeURIComponent(PROJECT)}`;
  return (url) => {
    for (const [route, answer] of Object.entries(routes)) {
      const match = new RegExp(`^${root}/${route}$`).exec(url.pathname);
      if (match) return answer(url, match[1]);
    }
    return undefined;
  };
}

function checkRun({ name, conclusion = null, summary = null, annotations = [], logUrl }, id) {
  const output = { title: null, summary, text: null, annotations_count: annotations.length };
  return {
    id,
    name,
    status: conclusion ? 'completed' : 'in_progress',
    conclusion,
    html_url: null,
    output,
    app: { slug: logUrl ? 'github-actions' : 'other' },
  };
}
