import { gitList, runGit, succeeded } from './git';
import type { Repository } from './repository';
import type { FileChange, Step } from './trees';

// Each asks about any number of objects with one git process.

type ChangedFile = Pick<FileChange, 'path' | 'blob'>;

/** The files in `folder` that each step changes, by the commit that it leads to. Steps name commits by their ids. */
export async function changesOfSteps({ root }: Repository, steps: Step[], folder: string) {
  const changes = new Map<string, ChangedFile[]>();
  if (steps.length === 0) return changes;
  const input = steps.map(({ from, to }) => `${to} ${from}\n`).join('');
  const args = ['diff-tree', '--stdin', '-r', '-z', '--no-renames', '--', `${folder}/`];
  const fields = await gitList(root, args, { input });
  let files: ChangedFile[] = [];
  for (let next = 0; next < fields.length;) {
    const field = fields[next++] ?? '';
    if (field.startsWith(':')) files.push({ blob: field.split(' ')[3] ?? '', path: fields[next++] ?? '' });
    else changes.set(field, (files = []));
  }
  return changes;
}

/** The bytes of each blob, by its id. One that is not there is left out. */
export async function readBlobs({ root }: Repository, ids: string[]) {
  const blobs = new Map<string, Buffer>();
  if (ids.length === 0) return blobs;
  const args = ['cat-file', '--batch', '--buffer'];
  const { stdout } = succeeded(args, await runGit(root, args, { input: `${ids.join('\n')}\n` }));
  for (let next = 0; next < stdout.length;) {
    const start = stdout.indexOf('\n', next) + 1;
    const [id = '', type, size] = stdout.toString('latin1', next, start - 1).split(' ');
    if (type === 'blob') blobs.set(id, stdout.subarray(start, start + Number(size)));
    next = size === undefined ? start : start + Number(size) + 1;
  }
  return blobs;
}
