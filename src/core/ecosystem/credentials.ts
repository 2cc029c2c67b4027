import type { Credential } from './ecosystem';

/** Stands for a secret in a sandbox, for tools that refuse to start without one. */
export const PLACEHOLDER = 'held-by-taskyard';

const URL_WITH_USER = /\bhttps?:\/\/[^\s/"'<>]*@[^\s"'<>,|]+/g;

export function basicAuthorization(user: string, password: string): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
}

/** Takes the users and passwords out of the addresses in `text`. */
export function splitCredentials(text: string): { text: string; credentials: Credential[] } {
  const credentials: Credential[] = [];
  const cleaned = text.replace(URL_WITH_USER, (address) => {
    const url = address.replace(/\/\/[^/]*@/, '//');
    const [user = '', ...password] = (/\/\/([^/]*)@/.exec(address)?.[1] ?? '').split(':').map(unescapeUrl);
    // An index serves its files from beside it, as in /simple and /packages.
    if (URL.canParse(url))
      credentials.push({
        url: new URL(url).origin,
        authorization: basicAuthorization(user, password.join(':')),
      });
    return url;
  });
  return { text: cleaned, credentials };
}

function unescapeUrl(text: string): string {
  return process.getBuiltinModule('node:querystring').unescape(text);
}
