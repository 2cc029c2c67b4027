import type { Entry, Post } from '../bus/entry';
import type { Handler } from './channel';
import type { RunRef } from './folder';
import type { RunRequest } from './run';

/** A run, as those who answer its agent see it. */
export interface Client {
  run: RunRef;
  request: RunRequest;
  /** Posts under the agent's name. */
  bus: { post(post: Post): Promise<Entry> };
}

/** What one run's agent may ask of Taskyard from inside the sandbox. Paths are as the agent sees them. */
export interface Service {
  handlers: Record<string, Handler>;
  env: Record<string, string>;
  /** The `taskyard` that the agent is to start as an MCP server. */
  mcpProgram?: string;
  /** For the prompt of a new conversation. */
  briefing: string;
  /** Whether the agent has a reason to be silent. */
  isWaiting: () => boolean;
  /** Returns when all that the agent asked for has ended. */
  close(): Promise<void>;
}
