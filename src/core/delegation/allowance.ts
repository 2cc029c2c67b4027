import { setMaxListeners } from 'node:events';
import type { Usage } from '../agent/events';
import { TaskyardError } from '../errors';
import { counted } from '../text';
import type { Delegation } from './schema';

/** What is left for all the runs below one task, or below one call of run-agent.sh. */
export class Allowance {
  private readonly exhaustion = new AbortController();
  private started = 0;
  private running = 0;
  private costUsd = 0;
  private tokens = 0;

  /** `maxAgents` is for runs that take no slot, and so are refused where others would queue. */
  constructor(
    private readonly limits: Delegation,
    private readonly maxAgents = Infinity,
  ) {
    setMaxListeners(0, this.exhaustion.signal);
  }

  /** Fires, with the error that says so, once the limit of cost or tokens is reached. */
  get spent(): AbortSignal {
    return this.exhaustion.signal;
  }

  /** For a child that starts now. Agents report a cost only when they end, so each of several could spend all that is left. */
  get dollarsForOne(): number {
    return (this.limits.maxCostUsd - this.costUsd) / Math.max(1, this.running);
  }

  /** Counts a child of a run at `depth`, the first run being at 0. Gives the function to call at its end. */
  admit(depth: number): (usage?: Usage) => void {
    this.spent.throwIfAborted();
    const refusal = this.refusalAt(depth);
    if (refusal) throw new TaskyardError('busy', refusal);
    this.started++;
    this.running++;
    return (usage) => {
      this.running--;
      if (usage) this.spend(usage);
    };
  }

  private refusalAt(depth: number): string | undefined {
    const { maxDepth, maxChildren, maxAtOnce } = this.limits;
    if (depth >= maxDepth)
      return `Runs nest at most ${maxDepth} deep ("delegation.maxDepth"). Do this work yourself.`;
    if (this.started >= maxChildren)
      return `The limit of ${counted(maxChildren, 'child run')} ("delegation.maxChildren") is reached. Finish, and report.`;
    const [limit, key] =
      this.maxAgents <= maxAtOnce ? [this.maxAgents, 'maxAgents'] : [maxAtOnce, 'delegation.maxAtOnce'];
    if (this.running < limit) return undefined;
    return `The limit of ${counted(limit, 'run')} at once ("${key}") is reached. Wait for one to end.`;
  }

  private spend({ costUsd = 0, inputTokens, outputTokens, cacheCreationTokens }: Usage): void {
    const { maxCostUsd, maxTokens } = this.limits;
    this.costUsd += costUsd;
    this.tokens += inputTokens + outputTokens + cacheCreationTokens;
    const end = (text: string) =>
      this.exhaustion.abort(new TaskyardError('budget', `Child runs have ${text}. Do the rest yourself.`));
    if (this.costUsd >= maxCostUsd)
      end(`cost $${this.costUsd.toFixed(2)}, and the limit is $${maxCostUsd} ("delegation.maxCostUsd")`);
    if (this.tokens >= maxTokens)
      end(`used ${this.tokens} tokens, and the limit is ${maxTokens} ("delegation.maxTokens")`);
  }
}
