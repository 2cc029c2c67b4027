const PROJECT = '/projects/([^/]+)';
const THREAD = `${PROJECT}/(issues|merge_requests)/(\\d+)`;
const UNAUTHORIZED = { message: '401 Unauthorized' };

const idOf = ({ projects }, path) => Object.keys(projects).indexOf(path) + 1;

function threadOf(call, { number, title, body = null, author, labels = [], state = 'open', ...pull }) {
  const { site, path } = call;
  const { head, base, from = path, isDraft = false } = pull;
  return {
    ...{ iid: number, title, description: body, author: { username: author }, labels },
    state: state === 'open' ? 'opened' : state,
    web_url: `${site}/${path}/-/${head ? 'merge_requests' : 'issues'}/${number}`,
    ...(head && {
      ...{ source_branch: head, target_branch: base, draft: isDraft, sha: call.tipOf(from, head) ?? null },
      ...{ source_project_id: idOf(call, from), target_project_id: idOf(call, path) },
      head_pipeline: pull.headPipeline ?? null,
    }),
  };
}

function notesOf({ comments = [] }) {
  return comments.map(({ author, file, line = null, ...rest }, id) => ({
    ...{ id, system: false, internal: false, author: { username: author }, type: file ? 'DiffNote' : null },
    ...(file && { position: { new_path: file, new_line: line }, resolvable: true, resolved: false }),
    ...rest,
  }));
}

function faultIn({ title }) {
  if (!title) return [400, {}, { error: 'title is missing' }];
  return title.length > 255 && [400, {}, { message: { title: ['is too long (maximum is 255 characters)'] } }];
}

const onThread = (handle) => (call, kind, number) => {
  const [answer, thread] = call.find(
    call,
    (kind === 'issues' ? call.issues : call.pulls)[`${call.path}#${number}`],
  );
  return answer ?? (thread && handle(call, thread, Number(number)));
};
const inOrder = ({ query, page }, all) => page(query.get('sort') === 'asc' ? all : all.reverse());

/** After the REST API's pages on projects, issues, merge requests and notes. */
export const gitlab = {
  ...{ root: '/api/v4', issuePath: '/-/issues/', pullPath: '/-/merge_requests/', pageSize: 20 },
  badToken: UNAUTHORIZED,
  missing: { message: '404 Project Not Found' },
  routes: {
    [`GET ${PROJECT}`](call) {
      const { defaultBranch = 'main', isArchived = false, hasIssues = true } = call.projects[call.path] ?? {};
      const levels = {
        issues_access_level: hasIssues ? 'enabled' : 'disabled',
        merge_requests_access_level: 'enabled',
      };
      return [
        200,
        {},
        { id: idOf(call, call.path), default_branch: defaultBranch, archived: isArchived, ...levels },
      ];
    },
    [`GET ${PROJECT}/repository/commits/(\\w+)`]: ({ projects, path }, id) =>
      projects[path].parents?.[id] && [200, {}, { id, parent_ids: projects[path].parents[id] }],
    [`GET ${PROJECT}/issues`](call) {
      const isWanted = ({ author }) => call.query.get('scope') !== 'created_by_me' || author === call.account;
      return inOrder(
        call,
        call
          .within(call.issues, call.path)
          .filter(isWanted)
          .map((it) => threadOf(call, it)),
      );
    },
    [`POST ${PROJECT}/issues`](call) {
      const { title, description: body, labels } = call.sent;
      if (call.projects[call.path]?.hasIssues === false) return [403, {}, { message: '403 Forbidden' }];
      const issue = { title, body, labels: labels ? labels.split(',') : [] };
      return faultIn(issue) || [201, {}, threadOf(call, call.add(call.issues, call.path, issue))];
    },
    [`GET ${THREAD}`]: onThread((call, it, number) => [200, {}, threadOf(call, { ...it, number })]),
    [`PUT ${THREAD}`]: onThread((call, it, number) => {
      const { title = it.title, description: body = it.body } = call.sent;
      return (
        faultIn({ title }) || [200, {}, threadOf(call, { ...Object.assign(it, { title, body }), number })]
      );
    }),
    [`GET ${THREAD}/notes`]: onThread((call, it) =>
      call.token ? inOrder(call, notesOf(it)) : [401, {}, UNAUTHORIZED],
    ),
    [`POST ${THREAD}/notes`]: onThread(({ sent, account }, it) => {
      if (!sent.body) return [400, {}, { error: 'body is missing' }];
      it.comments = [...(it.comments ?? []), { author: account, body: sent.body }];
      return [201, {}, notesOf(it).at(-1)];
    }),
    [`GET ${PROJECT}/merge_requests`](call) {
      const all = call.within(call.pulls, call.path).map((it) => threadOf(call, it));
      const has = (it) => (field) => [null, it[field]].includes(call.query.get(field));
      return inOrder(
        call,
        all.filter((it) => ['state', 'source_branch'].every(has(it))),
      );
    },
    // It is asked of the project that has the branch.
    [`POST ${PROJECT}/merge_requests`](call) {
      const {
        title,
        description: body,
        source_branch: head,
        target_branch: base,
        target_project_id,
      } = call.sent;
      const path = target_project_id ? Object.keys(call.projects)[target_project_id - 1] : call.path;
      const from = path === call.path ? undefined : call.path;
      const pull = {
        title,
        body,
        head,
        base,
        isDraft: /^Draft:/.test(title),
        state: 'open',
        ...(from && { from }),
      };
      if (!call.tipOf(call.path, head)) return [400, {}, { message: { source_branch: ['does not exist'] } }];
      if (!call.tipOf(path, base)) return [400, {}, { message: { target_branch: ['does not exist'] } }];
      const rival = call
        .within(call.pulls, path)
        .find(
          (it) => (it.state ?? 'open') === 'open' && it.head === head && it.base === base && it.from === from,
        );
      const message = [`Another open merge request already exists for this source branch: !${rival?.number}`];
      if (rival) return [409, {}, { message }];
      return faultIn(pull) || [201, {}, threadOf({ ...call, path }, call.add(call.pulls, path, pull))];
    },
  },
};
