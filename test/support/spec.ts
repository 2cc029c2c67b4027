import { createHash } from 'node:crypto';

const INTENT = 'Greet people by name, so that a script can welcome whoever runs it.';

/** The content of a valid package, without the headers of its files: two tasks and the integration task. */
export function sampleContent(id = '01') {
  const test = (number, kind, verifies, title, when, then) => ({
    id: `TS-${id}-${number}`,
    kind,
    verifies: [`${id}-${verifies}`],
    title,
    given: [],
    when,
    then: [then],
  });
  const task = (number, kind, title, tests, more = {}) => ({
    id: number,
    kind,
    title,
    tests: tests.map((each) => `TS-${id}-${each}`),
    steps: [`${title} in greet.js`],
    ...more,
    state: 'pending',
  });
  return {
    requirements: {
      introduction: 'A command that greets.',
      requirements: [
        {
          id: `${id}-REQ-1`,
          title: 'Greeting',
          criteria: [
            {
              id: `${id}-REQ-1.1`,
              pattern: 'event_driven',
              condition: 'a name is given',
              action: 'greet it',
            },
            {
              id: `${id}-REQ-1.2`,
              pattern: 'ubiquitous',
              system: 'greeter',
              action: 'end with a line break',
            },
          ],
        },
        {
          id: `${id}-REQ-2`,
          title: 'No name',
          criteria: [
            {
              id: `${id}-REQ-2.1`,
              pattern: 'unwanted',
              condition: 'the name is empty',
              action: 'refuse',
              contract: 'exit code 2',
            },
          ],
        },
      ],
      execution_paths: [
        {
          id: `${id}-PATH-1`,
          title: 'A user is greeted',
          steps: [
            { actor: 'user', action: 'runs greet with a name' },
            { actor: 'greeter', action: 'prints the greeting' },
          ],
        },
      ],
    },
    tests: {
      tests: [
        test(1, 'unit', 'REQ-1.1', 'Greets a name', 'greet("Ada") is called', 'it gives "Hello, Ada"'),
        test(2, 'property', 'REQ-1.2', 'Ends the line', 'any name is greeted', 'the last character is LF'),
        test(3, 'unit', 'REQ-2.1', 'Refuses no name', 'the name is empty', 'the exit code is 2'),
        {
          ...test(
            4,
            'smoke',
            'PATH-1',
            'Greets from the shell',
            'greet Ada is run',
            'it prints "Hello, Ada"',
          ),
          real_components: ['greet.js'],
        },
      ],
    },
    tasks: {
      test_commands: { all_tests: 'sh test.sh', linter: 'true' },
      dependencies: [],
      tasks: [
        task(1, 'implement', 'Greet by name', [1, 2], { criteria: [`${id}-REQ-1`], touches: ['greet.js'] }),
        task(2, 'implement', 'Refuse an empty name', [3], {
          criteria: [`${id}-REQ-2.1`],
          done_when: ['the usage line names the argument'],
        }),
        task(3, 'integration', 'Wire up the command', [4]),
      ],
    },
  };
}

/**
 * A valid package, as `SpecFiles`. `change` may edit `{ prd, requirements, tests, tasks }` before they become text;
 * `prd` has the front matter and `body`.
 */
export function sampleSpec({
  id = '01',
  name = 'greeting',
  status = 'active',
  change = (spec) => spec,
} = {}) {
  const identity = { spec_id: id, spec_name: name, schema_version: 2 };
  const header = (stem) => ({ $schema: `https://agent-fox.dev/schemas/${stem}.v2.json`, ...identity });
  const content = sampleContent(id);
  const spec = {
    prd: {
      ...identity,
      title: 'Greeting',
      status,
      created_at: '2026-01-05T09:00:00Z',
      updated_at: '2026-01-05T09:00:00Z',
      intent_hash: status === 'draft' ? null : createHash('sha256').update(INTENT).digest('hex'),
      body: `# Greeting\n\n## Intent\n\n${INTENT}\n\n## Goals\n\n- One command.\n`,
    },
    requirements: { ...header('requirements'), ...content.requirements },
    tests: { ...header('test_spec'), ...content.tests },
    tasks: { ...header('tasks'), ...content.tasks },
  };
  change(spec);
  const { body, ...front } = spec.prd;
  const fields = Object.entries(front).map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`);
  const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
  const texts = {
    'prd.md': `---\n${fields.join('')}---\n${body}`,
    'requirements.json': json(spec.requirements),
    'test_spec.json': json(spec.tests),
    'tasks.json': json(spec.tasks),
  };
  return { folder: `${id}_${name}`, texts };
}

/** The same package by path, as a world takes its files. */
export function sampleSpecFiles(options = {}, root = '.specs') {
  const { folder, texts } = sampleSpec(options);
  return Object.fromEntries(Object.entries(texts).map(([file, text]) => [`${root}/${folder}/${file}`, text]));
}
