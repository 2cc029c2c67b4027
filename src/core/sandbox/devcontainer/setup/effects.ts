import path from 'node:path';
import * as z from 'zod';
import { isTaskFile } from '../../../task/format';
import { digest } from '../../../text';
import { isManifest, type Inputs } from './inputs';
import type { Item, Listing } from './listing';

// What a set-up did, as two listings show it, and where doing the same again gives what it would give.
// A "part" is an untracked file or folder of the workspace that lies directly in a tracked folder.

/** What a workspace must be like for a result to serve it. */
export const conditions = z.object({
  /** The whole tree, for a set-up that used more than the declared files. */
  treeKey: z.string().optional(),
  /** Parts that it left alone. It may have done so because they were there. */
  present: z.array(z.string()),
  /** Parts that it worked with, each with its fingerprints from before and after. */
  parts: z.array(z.tuple([z.string(), z.array(z.string())])),
  /** Parts that the result replaces. */
  replaced: z.array(z.string()),
  gitConfig: z.string().optional(),
});
type Conditions = z.infer<typeof conditions>;

interface Effects {
  conditions: Conditions;
  /** Absolute paths, to delete and then to copy. */
  removed: string[];
  written: string[];
}

/** Lock files decide what these hold, whatever was in them before. */
const DEPENDENCY_FOLDER = /(^|\/)(node_modules|\.?venv|vendor|__pypackages__|\.pnpm-store|\.pixi|Pods)$/;
const GIT_SETTINGS = /^\.git\/(config$|hooks(\/|$))/;
const GIT_HISTORY = /^\.git\/(refs\/|packed-refs$|index$)/;
const MAX_BYTES = 4 * 1024 ** 3;

/** Gives the reason in place of the effects where they cannot be repeated. */
export function effectsOf(before: Listing, after: Listing, inputs: Inputs, root: string): Effects | string {
  const changed = changesIn(before.workspace, after.workspace);
  // Each listing reads this file. Where that does not show, no read does.
  const seesReads = process.platform === 'linux' && after.workspace.get('.git/config')?.isRead === true;
  const read = [...after.workspace].flatMap(([file, { isRead, stamp }]) =>
    seesReads && isRead && before.workspace.get(file)?.stamp === stamp ? file : [],
  );
  const obstacle = obstacleIn(before, after, changed, read);
  if (obstacle) return obstacle;

  const partOf = partFinder(inputs);
  const partsOf = (files: Iterable<string>) => new Set([...files].flatMap((file) => partOf(file) ?? []));
  const isDependency = (file: string) => DEPENDENCY_FOLDER.test(partOf(file) ?? '');
  const isSource = (file: string) => inputs.tracked.has(file) && !inputs.declared.has(file);
  const isOldOutput = (file: string) =>
    partOf(file) !== undefined && !isDependency(file) && !isManifest(file);
  const builds = !seesReads || changed.some(isSource) || read.some((it) => isSource(it) || isOldOutput(it));

  const replaced = partsOf([...changed, ...read.filter(isDependency)]);
  const used = partsOf([...changed, ...read]);
  const all = [...new Set([...partsOf(before.workspace.keys()), ...used])];
  const compared = all.filter((part) =>
    replaced.has(part) ? !DEPENDENCY_FOLDER.test(part) : builds || used.has(part) || isManifest(part),
  );
  const [was, is] = [fingerprints(before, compared), fingerprints(after, compared)];
  const single = changed.filter((file) => inputs.tracked.has(file) || GIT_SETTINGS.test(file));
  const own = [...after.workspace.keys()].filter((file) => replaced.has(partOf(file) ?? ''));
  const kept = [...own, ...single.filter((file) => after.workspace.has(file))];
  const outside = changesIn(before.outside, after.outside);
  const sizes = [...kept.map((it) => after.workspace.get(it)), ...outside.map((it) => after.outside.get(it))];
  if (sizes.reduce((sum, item) => sum + (item?.size ?? 0), 0) > MAX_BYTES) return 'it is larger than 4 GiB';

  const absolute = (file: string) => path.posix.join(root, file);
  return {
    conditions: {
      treeKey: builds ? inputs.treeKey : undefined,
      present: all.filter((part) => !used.has(part)),
      parts: compared.map((part) => [part, [was(part), is(part)]]),
      replaced: [...replaced],
      gitConfig: changed.includes('.git/config') ? before.gitConfig : undefined,
    },
    removed: [
      ...[...replaced, ...single.filter((file) => !after.workspace.has(file))].map(absolute),
      ...outside.filter((file) => !after.outside.has(file) && after.outside.has(path.posix.dirname(file))),
    ],
    written: [...kept.map(absolute), ...outside.filter((file) => after.outside.has(file))],
  };
}

export function fits(wanted: Conditions, now: Listing, inputs: Inputs): boolean {
  const partOf = partFinder(inputs);
  const compared = wanted.parts.map(([part]) => part);
  const fingerprint = fingerprints(now, compared);
  const known = new Set([...compared, ...wanted.replaced]);
  // Such as a new .npmrc that git ignores.
  const isNewSetting = (file: string) => !known.has(file) && partOf(file) === file && isManifest(file);
  return (
    (wanted.treeKey ?? inputs.treeKey) === inputs.treeKey &&
    (wanted.gitConfig ?? now.gitConfig) === now.gitConfig &&
    wanted.present.every((part) => now.workspace.has(part)) &&
    wanted.parts.every(([part, either]) => either.includes(fingerprint(part))) &&
    wanted.replaced.every((part) => partOf(part) !== undefined) &&
    ![...now.workspace.keys()].some(isNewSetting)
  );
}

function obstacleIn(before: Listing, after: Listing, changed: string[], read: string[]): string | undefined {
  if (after.processes.length > before.processes.length) return 'it leaves a process running';
  if (read.some(isTaskFile)) return "it reads the task's file";
  if (read.some((file) => GIT_HISTORY.test(file)))
    return "it reads git's history, which differs for each task";
  const inGit = changed.find((file) => file.startsWith('.git/') && !GIT_SETTINGS.test(file));
  return inGit && `it changes ${inGit}`;
}

function changesIn(before: Map<string, Item>, after: Map<string, Item>): string[] {
  return [
    ...[...after].flatMap(([file, { stamp }]) => (before.get(file)?.stamp === stamp ? [] : file)),
    ...[...before.keys()].filter((file) => !after.has(file)),
  ];
}

/** The function that it gives finds no part for what git tracks, nor for `.git`. */
function partFinder({ tracked }: Inputs): (file: string) => string | undefined {
  const known = new Set([...tracked].flatMap(pathsTo));
  return (file) => (/^\.git(\/|$)/.test(file) ? undefined : pathsTo(file).find((it) => !known.has(it)));
}

/** A part that is missing has the fingerprint of an empty folder. */
function fingerprints({ workspace }: Listing, parts: string[]): (part: string) => string {
  const lines = new Map(parts.map((part) => [part, [] as string[]]));
  for (const [file, { isFolder, look }] of parts.length > 0 ? workspace : [])
    if (!isFolder) for (const part of pathsTo(file)) lines.get(part)?.push(`${file} ${look}`);
  return (part) => digest((lines.get(part) ?? []).sort().join('\n'), 32);
}

/** For a/b/c: a, a/b and a/b/c. */
function pathsTo(file: string): string[] {
  return [...[...file.matchAll(/\//g)].map(({ index }) => file.slice(0, index)), file];
}
