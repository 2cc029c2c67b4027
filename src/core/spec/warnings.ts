import { entitiesOf } from './entities';
import { finding, type Finding, type Subject } from './finding';
import type { PartialSpec } from './package';
import { REQUIREMENTS, TASKS } from './schema';

export const SCOPE = { requirements: 10, criteria: 8, verified: 4, tasks: 12, tests: 10, steps: 12 };

const VAGUE = /(?<![\w/.-])(appropriate(ly)?|properly|correctly|reasonabl[ey]|as needed|etc)(?![\w/-])/i;

export function warningsOf(spec: PartialSpec): Finding[] {
  const { requirements, criteria, paths, tests, tasks } = entitiesOf(spec);
  const pathIds = new Set(paths.map(({ id }) => id));
  const whole = (artifact: Subject['artifact']) => ({ artifact, at: [] });
  return [
    ...over(whole(REQUIREMENTS), 'The spec has', requirements, SCOPE.requirements, 'requirements'),
    ...requirements.flatMap((each) =>
      over(each, `${each.id} has`, each.criteria, SCOPE.criteria, 'criteria'),
    ),
    ...tests.flatMap((test) => {
      const verified = test.verifies.filter((id) => !pathIds.has(id));
      return over(test, `${test.id} verifies`, verified, SCOPE.verified, 'criteria', 'verifies');
    }),
    ...over(whole(TASKS), 'The spec has', tasks, SCOPE.tasks, 'tasks'),
    ...tasks.flatMap((task) => [
      ...over(task, `Task ${task.id} has`, task.tests, SCOPE.tests, 'tests'),
      ...over(task, `Task ${task.id} has`, task.steps, SCOPE.steps, 'steps'),
    ]),
    ...criteria.flatMap((each) =>
      (['condition', 'guard', 'action', 'contract'] as const).flatMap((key) => {
        const [word] = VAGUE.exec(each[key] ?? '') ?? [];
        const message = `${each.id} says "${word}". Say what a test can observe.`;
        return word ? finding('vague_language', each, message, key) : [];
      }),
    ),
  ];
}

function over(subject: Subject, lead: string, items: unknown[], limit: number, noun: string, key = noun) {
  if (items.length <= limit) return [];
  return [finding('scope', subject, `${lead} ${items.length} ${noun}, more than ${limit}. Split it.`, key)];
}
