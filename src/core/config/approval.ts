import path from 'node:path';
import * as z from 'zod';
import { TaskyardError } from '../errors';
import type { Repository } from '../git/repository';
import { HOST_PATTERN } from '../network/hosts';
import { withLock } from '../store/lock';
import { readRecordIfWhole, writeRecord } from '../store/records';
import { bulleted } from '../text';

const approvals = z.object({
  approved: z.array(z.string()).default([]),
  /** What a task was last refused for. An image's own requests are known only once it is built. */
  asked: z.array(z.string()).default([]),
  hosts: z.array(z.string()).default([]),
});
type Approvals = z.infer<typeof approvals>;

/** A repository asks for more than the sandbox gives. Each request is a sentence, and is approved word for word. */
export class ApprovalNeeded extends TaskyardError {
  constructor(readonly requests: string[]) {
    const advice = 'If you trust it with that, run "taskyard approve".';
    super('approval', `This repository asks to:\n${bulleted(requests, Infinity)}\n${advice}`);
  }
}

export async function requireApproval(repository: Repository, requests: string[]): Promise<void> {
  const open = await unapproved(repository, requests);
  if (open.length > 0) throw new ApprovalNeeded(open);
}

/** Like `requireApproval`, for requests that `askedApprovals` could not work out again by itself. */
export async function askApproval(repository: Repository, requests: string[]): Promise<void> {
  const asked = await unapproved(repository, requests);
  if (asked.length === 0) return;
  await update(repository, () => ({ asked }));
  throw new ApprovalNeeded(asked);
}

export async function askedApprovals(repository: Repository): Promise<string[]> {
  return unapproved(repository, (await read(repository)).asked);
}

export async function unapproved(repository: Repository, requests: string[]): Promise<string[]> {
  const approved = requests.length > 0 ? (await read(repository)).approved : [];
  return [...new Set(requests)].filter((request) => !approved.includes(request));
}

export function approve(repository: Repository, requests: string[]): Promise<void> {
  return update(repository, ({ approved }) => ({ approved: [...new Set([...approved, ...requests])] }));
}

export async function approvedRequests(repository: Repository): Promise<string[]> {
  return (await read(repository)).approved;
}

/** For a host's copy of a repository: what the user has granted on their own machine. */
export function adoptApprovals(copy: Repository, approved: string[], hosts: string[]): Promise<void> {
  return update(copy, () => ({ approved, hosts }));
}

/** Lets this repository's sandboxes reach `added`, from their next request on. */
export async function allowHosts(repository: Repository, added: string[]): Promise<void> {
  const invalid = added.find((host) => !HOST_PATTERN.test(host));
  if (invalid !== undefined) {
    throw new TaskyardError(
      'usage',
      `"${invalid}" is not a host. Write example.com, *.example.com or example.com:8443.`,
    );
  }
  await update(repository, ({ hosts }) => ({ hosts: [...new Set([...hosts, ...added])] }));
}

export async function allowedHosts(repository: Repository): Promise<string[]> {
  return (await read(repository)).hosts;
}

function update(repository: Repository, change: (now: Approvals) => Partial<Approvals>): Promise<void> {
  return withLock(approvalsFile(repository), async () => {
    const now = await read(repository);
    await writeRecord(approvalsFile(repository), { ...now, ...change(now) });
  });
}

async function read(repository: Repository): Promise<Approvals> {
  return (await readRecordIfWhole(approvalsFile(repository), approvals)) ?? approvals.parse({});
}

function approvalsFile({ stateDir }: Repository): string {
  return path.join(stateDir, 'approvals.json');
}
