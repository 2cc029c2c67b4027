import { notInCi, type Assessed, type Evidence } from './assess';
import { Coverage, type Leniency } from './coverage';
import { ROLES } from './rules';
import { isCheck } from './trace';

export interface LeftOut {
  command: string;
  reason: string;
}

/** Picks commands so that every step runs, and as few as possible run twice. */
export class Selection {
  chosen: Assessed[] = [];
  readonly leftOut: LeftOut[] = [];
  /** The steps of the chosen commands. */
  coverage = new Coverage<Assessed>();
  /** The steps of all commands, chosen or not. */
  readonly considered = new Coverage<Assessed>();

  constructor(private readonly evidence: Evidence) {}

  /** Returns whether its alternatives should be considered in its place. */
  consider(candidate: Assessed): boolean {
    this.considered.add(candidate, candidate.steps);
    const owners = ownersOf(candidate, this.coverage);
    if (candidate.leftOut) return this.leave(candidate, candidate.leftOut, true);
    if (owners.length > 0 && owners.every(Boolean)) return this.leave(candidate, alreadyRunBy(owners));
    if (candidate.isForMembers && candidate.alternatives && owners.some(Boolean)) return true;
    if (candidate.role === 'variant' && !candidate.isInCi && !this.addsSomething(candidate))
      return this.leave(candidate, `it is not the main script of its kind, and ${notInCi(this.evidence)}`);
    this.choose(candidate);
    return false;
  }

  private leave({ line }: Assessed, reason: string, tryAlternatives = false): boolean {
    this.leftOut.push({ command: line, reason });
    return tryAlternatives;
  }

  /** Whether it runs a tool that nothing else does, or is the only check of its kind in its folder. */
  private addsSomething({ steps, kind, folder, script }: Assessed): boolean {
    const checks = steps.filter(isCheck).filter(({ tool }) => tool?.kind !== 'build');
    const isNew = checks.some((step) => !this.coverage.find({ ...step, text: '' }, { anyArguments: true }));
    const peers = this.chosen.filter((it) => it.folder === folder && it.kind === kind);
    // `test:unit` and `test:api` with no `test` are parts of one whole.
    const isPart = /^(test|lint)\W/.test(script?.name ?? '') && peers.every(({ role }) => role === 'variant');
    return checks.length > 0 ? isNew : isPart;
  }

  private choose(candidate: Assessed): void {
    const own = new Coverage<Assessed>();
    own.add(candidate, candidate.steps);
    const isIncluded = (other: Assessed) => other.steps.length > 0 && other.steps.every((it) => own.find(it));
    const included = this.chosen.filter(isIncluded);
    for (const other of included) this.leave(other, alreadyRunBy([candidate]));
    this.chosen = [...this.chosen.filter((it) => !included.includes(it)), candidate];
    if (included.length > 0) this.coverage = new Coverage();
    for (const it of included.length > 0 ? this.chosen : [candidate]) this.coverage.add(it, it.steps);
  }
}

/** Scripts come before bare tools, and small scripts before those that only call them. */
export function byPriority(one: Assessed, other: Assessed): number {
  const rank = (it: Assessed) => [
    Number(it.leftOut !== undefined),
    Number(it.missing !== undefined && it.steps.every(({ words }) => words[0] !== it.missing)),
    ROLES.indexOf(it.role) + (it.isForMembers ? 2.5 : 0),
    Number(it.role === 'variant' && !it.isInCi),
    it.steps.length,
    Number(it.script?.name === 'check'),
  ];
  const [first, second] = [rank(one), rank(other)];
  return first.map((value, index) => value - (second[index] ?? 0)).find(Boolean) ?? 0;
}

function ownersOf({ steps, role, isForMembers }: Assessed, coverage: Coverage<Assessed>) {
  const isBareTool = role === 'standard' || role === 'optional';
  const leniency: Leniency = { anyArguments: isBareTool, fromAbove: isForMembers || role === 'optional' };
  return (isBareTool && steps.some(isCheck) ? steps.filter(isCheck) : steps).map(
    (step) => coverage.find(step, leniency)?.owner,
  );
}

function alreadyRunBy(owners: (Assessed | undefined)[]): string {
  const lines = [...new Set(owners.map((it) => `\`${it?.line}\``))];
  return `it is already run by ${lines.slice(0, 3).join(' and ')}${lines.length > 3 ? ' and others' : ''}`;
}
