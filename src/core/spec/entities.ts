import type { Subject } from './finding';
import type { PartialSpec } from './package';
import { REQUIREMENTS, TASKS, TESTS, type Artifact } from './schema';

export type Entities = ReturnType<typeof entitiesOf>;

/** Everything in a package that has an id, each with its place, so that a finding can be about it. */
export function entitiesOf(spec: PartialSpec) {
  const requirements = placed(spec.requirements?.requirements, REQUIREMENTS, ['requirements']);
  return {
    requirements,
    criteria: requirements.flatMap(({ id, criteria, at }) =>
      placed(criteria, REQUIREMENTS, [...at, 'criteria']).map((each) => ({ ...each, requirement: id })),
    ),
    paths: placed(spec.requirements?.execution_paths, REQUIREMENTS, ['execution_paths']),
    tests: placed(spec.tests?.tests, TESTS, ['tests']),
    tasks: placed(spec.tasks?.tasks, TASKS, ['tasks']),
  };
}

function placed<T extends { id: string | number }>(items: T[] = [], artifact: Artifact, at: Subject['at']) {
  return items.map((item, index) => ({ ...item, artifact, entity: String(item.id), at: [...at, index] }));
}
