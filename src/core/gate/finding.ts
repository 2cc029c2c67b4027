import type { FileChange } from '../git/trees';
import { clip, oneLine } from '../text';

/** An error or a warning. Hints and notes are none. */
export interface Finding {
  /** Relative to the repository, if it is in there. */
  file: string;
  line?: number;
  severity: 'error' | 'warning';
  rule?: string;
  message: string;
}

/** Findings that are alike but for their lines, of which there are `added` more than before. */
export interface Growth {
  findings: Finding[];
  added: number;
}

/** Compares as multisets: a finding that moved within its file, or with it, is not new, and one more of a kind is. */
export function newFindings(before: Finding[], after: Finding[], changes: FileChange[]): Growth[] {
  const renamed = new Map(changes.map(({ oldPath, path }) => [oldPath, path]));
  const known = byKind(before, (file) => renamed.get(file) ?? file);
  return [...byKind(after, (file) => file)]
    .map(([kind, findings]) => ({ findings, added: findings.length - (known.get(kind)?.length ?? 0) }))
    .filter(({ added }) => added > 0);
}

export function countNew(growths: Growth[]): number {
  return growths.reduce((sum, { added }) => sum + added, 0);
}

/** Which of several alike is the new one cannot be told, so all their lines are named. */
export function describeGrowth({ findings, added }: Growth): string {
  const [{ file, severity, message, rule }] = findings as [Finding];
  const lines = clip(findings.flatMap(({ line }) => line ?? []).join(','), 100);
  const share = added < findings.length ? ` (${added} of these ${findings.length} new)` : '';
  return oneLine(
    `${clip(file, 300)}${lines && `:${lines}`}: ${severity}: ${clip(message, 500)}${rule ? ` [${clip(rule, 100)}]` : ''}${share}`,
  );
}

function byKind(findings: Finding[], nameNow: (file: string) => string): Map<string, Finding[]> {
  const kinds = new Map<string, Finding[]>();
  for (const finding of findings) {
    const { file, severity, rule, message } = finding;
    const text = withoutPositions(file ? message.replaceAll(file, '') : message);
    const kind = JSON.stringify([nameNow(file), severity, rule, text]);
    if (!kinds.get(kind)?.push(finding)) kinds.set(kind, [finding]);
  }
  return kinds;
}

/** Such as "already declared on line 3 column 7", which changes as lines move. */
function withoutPositions(message: string): string {
  return message.replace(/\b(lines?|column|col) \d+(-\d+)?|:\d+(:\d+)?\b|\(\d+,\d+\)/gi, '#');
}
