import { once } from 'node:events';
import http from 'node:http';
import { ciAnswer } from './forge-ci';

export const TOKEN = 'token-of-the-test';

/**
 * GitHub Enterprise Server's or GitLab's REST API for reading issues and CI, on loopback. `issues` is keyed like
 * `owner/repository#1`. An issue's `answer` is given in its place, as a status, headers and a body. For `ci`, see
 * `ciAnswer`.
 */
export async function startForge(kind: 'github' | 'gitlab', issues, ci?) {
  const api = APIS[kind];
  const requests: { path: string; token?: string }[] = [];
  const jobs = ciAnswer(kind, ci, (all, url, key) => pageOf(api, all, url, key));
  const server = http.createServer((request, response) => {
    const url = new URL(request.url, site);
    const token = request.headers.authorization?.replace(/^Bearer /, '');
    requests.push({ path: url.pathname + url.search, token });
    const [status, headers, body] =
      token && token !== TOKEN
        ? [401, {}, api.badToken]
        : (ci && jobs(url)) || answer(api, issues, url, token);
    response.writeHead(status, { 'content-type': 'application/json', ...headers });
    response.end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const site = `http://127.0.0.1:${server.address().port}`;
  const prefix = kind.toUpperCase();
  return {
    site,
    requests,
    env: { [`${prefix}_API_URL`]: site + api.root, [`${prefix}_TOKEN`]: TOKEN },
    urlOf: (key) => `${site}/${key.replace('#', api.pagePath)}`,
    close: () => server.close(),
  };
}

const APIS = {
  github: {
    root: '/api/v3',
    pagePath: '/issues/',
    route: /^\/api\/v3\/repos\/([^/]+\/[^/]+)\/issues\/(\d+)(\/comments)?$/,
    pageSize: 30,
    badToken: { message: 'Bad credentials' },
    missing: { message: 'Not Found' },
    issue: ({ title, body = null, author }) => ({ title, body, state: 'open', user: userOf(author) }),
    comments: (all) => all.map(({ body, author }, id) => ({ id, body, user: userOf(author) })),
  },
  gitlab: {
    root: '/api/v4',
    pagePath: '/-/issues/',
    route: /^\/api\/v4\/projects\/([^/]+)\/issues\/(\d+)(\/notes)?$/,
    pageSize: 20,
    badToken: { message: '401 Unauthorized' },
    missing: { message: '404 Project Not Found' },
    commentsNeedToken: true,
    issue: ({ title, body = null, author }) => ({ title, description: body, author: { username: author } }),
    comments(all, query) {
      const notes = all.map(({ author, ...rest }, id) => ({
        id,
        system: false,
        internal: false,
        author: { username: author },
        ...rest,
      }));
      return query.get('sort') === 'asc' ? notes : notes.reverse();
    },
  },
};

function userOf(login) {
  return login ? { login } : null;
}

function answer(api, issues, url, token) {
  const [, project = '', number, wantsComments] = api.route.exec(url.pathname) ?? [];
  const issue = issues[`${decodeURIComponent(project)}#${number}`];
  if (!token && wantsComments && api.commentsNeedToken) return [401, {}, api.badToken];
  if (!issue || (issue.isPrivate && !token)) return [404, {}, api.missing];
  if (issue.movedTo)
    return [301, { location: url.href.replace(project, issue.movedTo) }, { message: 'Moved Permanently' }];
  if (issue.answer) return issue.answer;
  if (!wantsComments) return [200, {}, api.issue(issue)];
  return pageOf(api, api.comments(issue.comments ?? [], url.searchParams), url);
}

/** With a `key`, the list is that field of an object. */
function pageOf(api, all, url, key?) {
  const size = Math.min(Number(url.searchParams.get('per_page') ?? api.pageSize), 100);
  const page = Number(url.searchParams.get('page') ?? 1);
  url.searchParams.set('page', page + 1);
  const link = page * size < all.length ? { link: `<${url.href}>; rel="next"` } : {};
  const items = all.slice((page - 1) * size, page * size);
  return [200, link, key ? { total_count: all.length, [key]: items } : items];
}
