import { TaskyardError } from '../errors';
import { Api } from './api';
import type { Forge, Issue, IssueAddress, Post } from './forge';
import { github } from './github';
import { gitlab } from './gitlab';

const FORGES: Forge[] = [github, gitlab];
export const NAME_THE_FORGE = `If it runs GitHub or GitLab, name its API in ${FORGES.map((it) => it.apiVariable).join(' or ')}.`;
const MAX_COMMENTS_BYTES = 256 * 1024;
const ISSUES = { noun: 'issue', access: 'issues' };
const CI = { noun: 'project', access: 'checks, statuses and pipelines' };

type Environment = Record<string, string | undefined>;

/** An issue, and where it is from. */
export interface FetchedIssue extends Issue, IssueAddress {
  forge: string;
  url: string;
}

export function parseIssueUrl(text: string): URL | undefined {
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

/** Asks only a forge's public API, or the one that the environment names. */
export async function readIssue(url: URL, env: Environment, signal?: AbortSignal): Promise<FetchedIssue> {
  const { forge, base, isUsers, address } = locateIssue(url, env);
  const api = new Api(forge, base, isUsers ? tokenOf(forge, env) : undefined, ISSUES, signal);
  const issue = await forge.readIssue(api, address);
  const comments = await gather(forge.readComments(api, address));
  return { ...issue, ...comments, ...address, forge: forge.name, url: url.origin + url.pathname };
}

/** The CI of the project behind a remote's URL. Undefined if that is on no known forge. */
export function ciOf(remoteUrl: string, env: Environment, signal?: AbortSignal) {
  // git@host:path is short for an ssh URL.
  const written = remoteUrl.replace(/^([^/:]+):(?!\/\/)\/?/, 'ssh://$1/');
  if (!URL.canParse(written)) return undefined;
  const url = new URL(written);
  const isWeb = /^https?:$/.test(url.protocol);
  const host = (isWeb ? url.host : url.hostname).toLowerCase().replace(/^(www|ssh|altssh)\./, '');
  for (const { forge, base, site, isUsers } of installationsOf(env)) {
    const root = isWeb ? site.pathname : '/';
    if (host !== (isWeb ? site.host : site.hostname) || !url.pathname.startsWith(root)) continue;
    const project = /^([\w.-]+(?:\/[\w.-]+)+?)(?:\.git)?\/?$/.exec(url.pathname.slice(root.length))?.[1];
    if (!project) continue;
    const api = new Api(forge, base, isUsers ? tokenOf(forge, env) : undefined, CI, signal);
    return { forge: forge.name, project, read: (commit: string) => forge.readCi(api, { project, commit }) };
  }
  return undefined;
}

/** A token is for one installation: the one that the user names, else the public one. */
function installationsOf(env: Environment) {
  return FORGES.flatMap((forge) =>
    [env[forge.apiVariable]?.trim() || forge.publicApi, forge.publicApi].map((api, index) => {
      const base = parseIssueUrl(api.replace(/\/*$/, '/'));
      if (!base)
        throw new TaskyardError(
          'config',
          `${forge.apiVariable} is not a URL. Write it like ${forge.publicApi}.`,
        );
      return { forge, base, site: forge.siteOf(base), isUsers: index === 0 };
    }),
  );
}

export function locateIssue(url: URL, env: Environment) {
  const installations = installationsOf(env).filter(
    ({ site }) => site.host === url.host || `www.${site.host}` === url.host,
  );
  for (const { site, ...found } of installations) {
    const below = url.pathname.startsWith(site.pathname) ? url.pathname.slice(site.pathname.length) : '';
    const [, project, number] = found.forge.issuePath.exec(below) ?? [];
    if (project && number) return { ...found, address: { project, number } };
  }
  throw new TaskyardError(
    'usage',
    installations.length > 0
      ? 'That is not the URL of an issue, which ends in /issues/ and a number.'
      : `${url.host} is not a known forge. ${NAME_THE_FORGE}`,
  );
}

function tokenOf({ tokenVariables }: Forge, env: Environment) {
  const token = tokenVariables
    .map((variable) => ({ variable, value: env[variable]?.trim() ?? '' }))
    .find(({ value }) => value);
  if (token && /[^!-~]/.test(token.value))
    throw new TaskyardError('config', `${token.variable} holds a character that no token has. Set it again.`);
  return token;
}

/** An issue is of use without all of its comments, and GitLab shows none of them without a token. */
async function gather(pages: AsyncIterable<Post[]>): Promise<Pick<Issue, 'comments' | 'gap'>> {
  const comments: Post[] = [];
  let size = 0;
  try {
    for await (const page of pages) {
      for (const comment of page) {
        size += Buffer.byteLength(comment.body);
        if (size > MAX_COMMENTS_BYTES)
          throw new TaskyardError('input', 'They are over the limit of 256 KiB.');
        comments.push(comment);
      }
    }
    return { comments };
  } catch (error) {
    if (!(error instanceof TaskyardError)) throw error;
    const which = comments.length > 0 ? `after the first ${comments.length} ` : '';
    return { comments, gap: `The issue's comments ${which}are left out. ${error.message}` };
  }
}
