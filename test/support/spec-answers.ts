import { sampleContent } from './spec';
import { answer } from './team';

export const PRD = {
  name: 'greeting',
  title: 'Greeting',
  intent: 'Greet people by name.',
  goals: ['One command'],
  behaviour: 'It prints a line.',
  decisions: [
    { question: 'Which language?', decision: 'English', reason: 'The docs are', why_unsure: 'None is named' },
    { question: 'Which stream?', decision: 'stdout', reason: 'It is the result' },
  ],
};

/** What a model answers in the phases after the PRD. `change` may edit them. */
export function specAnswers(id = '01', change = (answers) => answers) {
  const answers = sampleContent(id);
  for (const task of answers.tasks.tasks) delete task.state;
  change(answers);
  return answers;
}

/** A shell command that gives such an answer, for the number that the prompt has. */
export function specAnswer(phase, change?) {
  const id = `$(grep -oE '[0-9]+-REQ-1' "$PROMPT" | head -1 | cut -d- -f1)`;
  return `${answer(specAnswers('NN', change)[phase])} | sed "s/NN/${id}/g"`;
}

/** The scripts of `spec`'s phases, for `phaseLauncher`. */
export function specPhases({ prd = answer(PRD), ...others } = {}) {
  return {
    'Write the product requirements': prd,
    'Turn the product requirements': others.requirements ?? specAnswer('requirements'),
    'Specify the tests': others.tests ?? specAnswer('tests'),
    'Plan the tasks': others.tasks ?? specAnswer('tasks'),
    'Describe the architecture':
      others.architecture ??
      answer({ overview: 'One file.', sections: [{ heading: 'Parts', text: 'greet.js' }] }),
  };
}
