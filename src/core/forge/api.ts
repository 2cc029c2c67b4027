import { getProxyForUrl } from 'proxy-from-env';
import type { Response } from 'undici';
import * as z from 'zod';
import { TaskyardError } from '../errors';
import { isLocalAddress } from '../network/hosts';
import { tailReader } from '../sandbox/execute';
import { decodeUserText } from '../store/files';
import type { Forge } from './forge';

const MAX_ANSWER_BYTES = 8 * 1024 * 1024;
const MAX_REDIRECTS = 3;
const MAX_PAGES = 10;
const PATIENCE_SECONDS = 30;

/** What is being read, in the words of a refusal. */
export interface Topic {
  noun: string;
  access: string;
}

export class RateLimited extends TaskyardError {
  constructor(
    message: string,
    /** Zero if the forge did not say. */
    readonly waitSeconds: number,
  ) {
    super('rate_limit', message);
  }
}

/** A failure that the next request may not have. */
export class Outage extends TaskyardError {}

/** The REST API of one installation of a forge. No request leaves its origin, and so neither does the token. */
export class Api {
  constructor(
    private readonly forge: Forge,
    private readonly base: URL,
    private readonly token: { variable: string; value: string } | undefined,
    private readonly topic: Topic,
    private readonly signal?: AbortSignal,
  ) {}

  async get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    return (await this.read(new URL(path, this.base), (body) => this.parse(body, schema))).data;
  }

  /** The end of an answer that is plain text, such as a log. */
  async tail(path: string): Promise<string> {
    const { read, text } = tailReader();
    await this.read(new URL(path, this.base), read);
    return text();
  }

  /** All items of all pages. `key` names the list, where a page is an object. */
  async all<T>(path: string, item: z.ZodType<T>, key?: string): Promise<T[]> {
    const items: T[] = [];
    for await (const page of this.pages(path, item, key)) items.push(...page);
    return items;
  }

  /** Pages are asked for by number: behind a proxy, the `Link` header can name a host that is not the API's. */
  async *pages<T>(path: string, item: z.ZodType<T>, key?: string): AsyncIterable<T[]> {
    const list = z.array(item);
    const schema = key ? z.object({ [key]: list }).transform((page) => page[key] ?? []) : list;
    const url = new URL(path, this.base);
    url.searchParams.set('per_page', '100');
    for (let page = 1; page <= MAX_PAGES; page++) {
      url.searchParams.set('page', String(page));
      const { data, hasNext } = await this.read(url, (body) => this.parse(body, schema));
      yield data;
      if (!hasNext) return;
    }
    throw new TaskyardError('input', `They are over the limit of ${MAX_PAGES * 100}.`);
  }

  private async read<T>(url: URL, decode: (body: AsyncIterable<Buffer>) => Promise<T>) {
    // Loaded late, as it is large and most windows never need it.
    const { fetch, Agent, ProxyAgent } = await import('undici');
    const proxy = !isLocalAddress(url.hostname) && getProxyForUrl(url.href);
    const dispatcher = proxy ? new ProxyAgent(proxy) : new Agent();
    const timeout = AbortSignal.timeout(PATIENCE_SECONDS * 1000);
    const signal = this.signal ? AbortSignal.any([this.signal, timeout]) : timeout;
    const login = this.token && { authorization: `Bearer ${this.token.value}` };
    const headers = { ...this.forge.headers, 'user-agent': 'taskyard', ...login };
    try {
      const response = await this.follow(url, (to) =>
        fetch(to, { dispatcher, signal, headers, redirect: 'manual' }),
      );
      if (!response.ok || !response.body) throw this.refusal(response);
      const hasNext = /rel="next"/.test(response.headers.get('link') ?? '');
      return { data: await decode(response.body), hasNext };
    } catch (error) {
      if (error instanceof TaskyardError || this.signal?.aborted) throw error;
      const problem = timeout.aborted ? `did not answer in ${PATIENCE_SECONDS} s` : 'could not be reached';
      throw new Outage('api', `${url.host} ${problem}. Check the network and HTTPS_PROXY.`, {
        cause: error,
      });
    } finally {
      await dispatcher.destroy();
    }
  }

  /** A renamed repository and a moved issue answer with a redirect. */
  private async follow(url: URL, request: (url: URL) => Promise<Response>): Promise<Response> {
    for (let hops = 0; ; hops++) {
      const response = await request(url);
      const location = response.status >= 300 && response.status < 400 && response.headers.get('location');
      if (!location || hops === MAX_REDIRECTS) return response;
      url = new URL(location, url);
      if (url.origin !== this.base.origin)
        throw new TaskyardError(
          'api',
          `${this.base.host} redirects to ${url.origin}. Check ${this.forge.apiVariable}.`,
        );
    }
  }

  private async parse<T>(body: AsyncIterable<Buffer>, schema: z.ZodType<T>): Promise<T> {
    const { name, apiVariable } = this.forge;
    try {
      return schema.parse(JSON.parse(await decodeUserText(body, name, MAX_ANSWER_BYTES)));
    } catch (cause) {
      if (!(cause instanceof TaskyardError || cause instanceof SyntaxError || cause instanceof z.ZodError))
        throw cause;
      const problem =
        cause instanceof TaskyardError
          ? 'is over the limit of 8 MiB, or is not text.'
          : `is not that of ${name}'s API. Check ${apiVariable}.`;
      throw new TaskyardError('api', `The answer of ${this.base.host} ${problem}`, { cause });
    }
  }

  private refusal({ status, headers }: Response): TaskyardError {
    const {
      forge: { name, tokenVariables },
      token,
      topic: { noun, access },
    } = this;
    const setToken = `set ${tokenVariables[0]} to a token for ${this.base.host}`;
    const isLimited = headers.has('retry-after') || headers.get('x-ratelimit-remaining') === '0';
    if (status === 429 || (status === 403 && isLimited)) {
      const seconds = waitOf(headers);
      const when = seconds > 0 ? `in ${Math.ceil(seconds / 60)} min` : 'later';
      const advice = `Try again ${when}${token ? '' : `, or ${setToken}`}.`;
      return new RateLimited(`${name}'s rate limit is used up. ${advice}`, seconds);
    }
    const advice: Record<number, string> = {
      401: token
        ? `It refused the token in ${token.variable}. Replace that.`
        : `It needs a login: ${setToken}.`,
      403: token
        ? `The token in ${token.variable} may not read this. Give it access to ${access}.`
        : `It refused access: ${setToken}.`,
      404: token
        ? `There is no such ${noun}, or the token in ${token.variable} cannot see it.`
        : `There is no such ${noun}. If it is private, ${setToken}.`,
      410: 'The issue was deleted, or issues are turned off there.',
    };
    return new (status >= 500 ? Outage : TaskyardError)(
      'api',
      `${name} answered HTTP ${status}. ${advice[status] ?? 'Try again later.'}`,
    );
  }
}

function waitOf(headers: Response['headers']): number {
  const reset = Number(headers.get('x-ratelimit-reset') ?? headers.get('ratelimit-reset'));
  const seconds = Number(headers.get('retry-after')) || reset - Date.now() / 1000;
  return seconds > 0 ? seconds : 0;
}
