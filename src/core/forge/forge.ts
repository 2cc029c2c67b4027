import type { Api } from './api';

export interface Post {
  author: string;
  body: string;
}

export interface Issue extends Post {
  title: string;
  comments: Post[];
  /** What is missing from the comments, and why. */
  gap?: string;
}

export interface IssueAddress {
  /** Such as `owner/repository`, or `group/subgroup/project`. */
  project: string;
  number: string;
}

export interface CommitAddress {
  project: string;
  commit: string;
}

/** One thing that CI does for a commit. One that is `halted` was cancelled or waits for a person: no fault of the code. */
export interface CiJob {
  name: string;
  state: 'pending' | 'passed' | 'skipped' | 'halted' | 'failed';
  url?: string;
  /** What the forge says of a failure. It takes more requests. */
  explain(): Promise<string>;
}

/** A service that hosts repositories, their issues and their CI. */
export interface Forge {
  name: string;
  publicApi: string;
  /** Names the API of the user's own installation. */
  apiVariable: string;
  /** The first that is set counts. */
  tokenVariables: [string, ...string[]];
  headers: Record<string, string>;
  /** Where the pages of the installation with this API are. */
  siteOf(api: URL): URL;
  /** Matches the path of an issue's page below the site, and captures its project and its number. */
  issuePath: RegExp;
  readIssue(api: Api, address: IssueAddress): Promise<Omit<Issue, 'comments'>>;
  /** Oldest first, a page at a time. */
  readComments(api: Api, address: IssueAddress): AsyncIterable<Post[]>;
  readCi(api: Api, address: CommitAddress): Promise<CiJob[]>;
}
