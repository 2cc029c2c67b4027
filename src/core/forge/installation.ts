/** What is asked for, in the words of a refusal. */
export interface Topic {
  noun: string;
  access: string;
}

export interface Token {
  /** Follows "the token", as "in GITHUB_TOKEN" does. */
  source: string;
  value: string;
}

/** What a message needs to say of a kind of forge. */
export interface Vendor {
  name: string;
  /** Names the API of the user's own installation. */
  apiVariable: string;
  /** The first that is set counts. */
  tokenVariables: [string, ...string[]];
}

export interface Installation<Kind extends Vendor = Vendor> {
  forge: Kind;
  /** Of its API. */
  base: URL;
  token?: Token;
}

export interface Answer {
  status: number;
  headers: Record<string, string>;
  text: string;
}
