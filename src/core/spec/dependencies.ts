import { finding, type Finding } from './finding';
import { identityOf, isRetired } from './names';
import { readSpec, type PartialSpec } from './package';
import type { SpecRoot } from './root';
import { PRD, TASKS } from './schema';

/** By id, the specs of `root` that have one of `ids`, and all that those depend on. */
export async function readUpstream(root: SpecRoot, ids: string[]): Promise<Map<string, PartialSpec>> {
  const upstream = new Map<string, PartialSpec>();
  const wanted = new Set(ids);
  for (const id of wanted) {
    const folder = root.folders.find((each) => identityOf(each)?.id === id);
    if (!folder) continue;
    const { parts } = readSpec(await root.read(folder));
    upstream.set(id, parts);
    for (const further of dependenciesOf(parts)) wanted.add(further);
  }
  return upstream;
}

/** `upstream` has, by id, at least every spec that exists and that `spec` depends on, directly or not. */
export function brokenDependencies(spec: PartialSpec, upstream: Map<string, PartialSpec>): Finding[] {
  const own = identityOf(spec.folder)?.id;
  return dependenciesOf(spec).flatMap((id, index) => {
    const fault = (message: string) =>
      finding('dependencies', { artifact: TASKS, entity: id, at: ['dependencies', index, 'spec'] }, message);
    if (id !== own && !upstream.has(id))
      return fault(`It depends on "${id}", which is the id of no spec here.`);
    const circle = wayBetween(id, own, upstream);
    return circle ? fault(`Specs depend on each other in a circle: ${own} → ${circle}.`) : [];
  });
}

/** Two branches can each take the next number. A dependency on it then means either. */
export function sharedNumber({ folders }: SpecRoot, folder: string): Finding[] {
  const twins = folders.filter((each) => !isRetired(each) && identityOf(each)?.id === identityOf(folder)?.id);
  const other = twins.find((each) => each !== folder);
  if (!other || isRetired(folder)) return [];
  return [finding('shared_number', { artifact: PRD, at: ['spec_id'] }, `${other} has the same number.`)];
}

function wayBetween(from: string, to: string | undefined, specs: Map<string, PartialSpec>) {
  const ways = new Map([[from, from]]);
  for (const [id, way] of ways) {
    if (id === to) return way;
    for (const next of dependenciesOf(specs.get(id))) if (!ways.has(next)) ways.set(next, `${way} → ${next}`);
  }
  return undefined;
}

export function dependenciesOf(spec: PartialSpec | undefined): string[] {
  return spec?.tasks?.dependencies.map((dependency) => dependency.spec) ?? [];
}
