import type { Connection } from './connection';
import type { Vendor } from './installation';

export interface Post {
  author: string;
  body: string;
}

/** An issue, or a pull request. GitLab calls that a merge request, and numbers the two apart. */
export interface Thread {
  kind: 'issue' | 'pull';
  number: number;
}

export interface Link {
  number: number;
  url: string;
}

export interface Text {
  title: string;
  body: string;
}

export interface Comment extends Post {
  id: number;
  url: string;
}

export interface NewIssue extends Text {
  labels?: string[];
}

/** The branch of a pull request. */
export interface Head {
  head: string;
  /** The path of the fork that has the branch, if the project itself has not. */
  from?: string;
}

export interface NewPull extends Text, Head {
  base: string;
  isDraft?: boolean;
}

export interface Pull extends Link {
  state: 'open' | 'closed' | 'merged';
  body: string;
  base: string;
  /** The tip of its branch. */
  commit: string;
}

/** What someone said of a pull request: of all of it, or of a line. */
export interface Remark extends Post {
  /** Unique in the pull request. */
  id: string;
  file?: string;
  line?: number;
}

/** One thing that CI does for a commit. One that is `halted` was cancelled or waits for a person: no fault of the code. */
export interface CiJob {
  name: string;
  state: 'pending' | 'passed' | 'skipped' | 'halted' | 'failed';
  url?: string;
  /** What the forge says of a failure. It takes more requests. */
  explain(): Promise<string>;
}

/** One project's part of a forge's API. Nothing here tries again, or looks before it writes: `Project` does. */
export interface Client {
  describe(): Promise<{
    defaultBranch: string;
    isArchived: boolean;
    has: Record<'issues' | 'pulls', boolean>;
  }>;
  readThread(thread: Thread): Promise<Post & Text & Pick<Thread, 'kind'>>;
  /** Oldest first. */
  readComments(thread: Thread): AsyncIterable<Comment>;
  addComment(thread: Thread, body: string): Promise<Comment>;
  /** Those that the token's account filed, or all where that cannot be told. Newest first. */
  readOwnIssues(): AsyncIterable<Link & { body: string }>;
  addIssue(issue: NewIssue): Promise<Link>;
  updateIssue(number: number, text: Text): Promise<Link>;
  findOpenPull(head: Head): Promise<Pull | undefined>;
  addPull(pull: NewPull): Promise<Pull>;
  readPull(number: number): Promise<Pull>;
  updatePull(number: number, body: string): Promise<Pull>;
  /** Without those that the forge's API shows as settled. */
  readRemarks(number: number): Promise<Remark[]>;
  /** A pull request can have CI of its own, for the result of merging it. */
  readCi(commit: string, pull?: number): Promise<CiJob[]>;
}

/** A service that hosts repositories, their issues and their CI. */
export interface Forge extends Vendor {
  publicApi: string;
  /** Where the pages of the installation with this API are. */
  siteOf(api: URL): URL;
  /** Matches the path of a project. */
  projectPath: RegExp;
  /** Matches the path of a thread's page below the site, and captures `project`, `number` and, for a pull request, `pull`. */
  threadPath: RegExp;
  connect(connection: Connection, project: string): Client;
}
