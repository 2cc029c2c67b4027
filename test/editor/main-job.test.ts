import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { startModel } from '../support/model';
import { needAgent, needSandbox } from '../support/tools';
import { World } from '../support/world';
import { startEditor } from './editor';
import { captureFailures } from './window';

const FILES = {
  'README.md': '# slugify\n\nTurns a title into the part of a URL that names it.\n',
  'slugify.js': `exports.slugify = (title) =>\n  title\n    .toLowerCase()\n    .replace(/ /g, '-');\n`,
  'slugify.test.js': `const assert = require('node:assert');
const { test } = require('node:test');
const { slugify } = require('./slugify');

test('punctuation', () => assert.equal(slugify('Hello, World!'), 'hello-world'));
`,
};
const EDIT = `${FILES['README.md']}\nA line that is not committed.\n`;
const TITLE = 'Make slugify handle punctuation';

describe('the main job in VS Code', function () {
  this.timeout(300_000);
  const gate = new EventEmitter();
  let world, model, editor, window;
  captureFailures(() => window);

  before(async function () {
    needSandbox(this);
    const claude = needAgent(this, 'claude');
    const released = once(gate, 'open');
    model = await startModel([
      {
        text: 'Only spaces become dashes. I will replace every other character too.',
        shell: `sed -i 's|/ /g|/[^a-z0-9]+/g|' slugify.js`,
      },
      () => released.then(() => ({ text: 'Punctuation is handled now.' })),
      { text: 'The check got "hello-world-": the final "!" became a dash.', shell: 'cat slugify.js' },
      {
        text: 'I will trim dashes from both ends.',
        shell: `sed -i "s/'-');/'-')\\n    .replace(\\/^-|-$\\/g, '');/" slugify.js`,
      },
      { shell: 'node --test' },
      { shell: 'echo "DECISION: Trim dashes from both ends." >> "$MESSAGE_BUS"' },
      { text: 'slugify now turns each run of punctuation into one dash, and leaves none at either end.' },
    ]);
    world = new World(FILES, { checks: ['node --test'], repairs: 2, defaultLauncher: 'claude' });
    world.link(claude, 'claude');
    world.write('README.md', EDIT);
    editor = await startEditor(this, world, { env: model.env, allBuiltIns: true });
    window = await editor.open(world.repo);
  });

  after(async () => {
    await editor?.close();
    model?.close();
    await world?.dispose();
  });

  it('takes a task through a repair, a reload, review and landing, and leaves an uncommitted edit alone', async () => {
    const { page, panel } = window;
    const checkout = world.checkout();
    await window.showViews();
    await window.row('Launchers', /^claude, .*API key/).waitFor();
    await window.capture('welcome');

    await window.command('Agent: New Task');
    await window.shows(page.locator('.codelens-decoration'), 'Start the task in project');
    await window.capture('empty draft');
    await window.write('New Task.md', `${TITLE}\n\n"Hello, World!" should become "hello-world".\n`);
    await page.getByRole('button', { name: /^Send Draft to the Agent/ }).click();
    await window.option('claude').waitFor();
    await window.capture('launcher pick');
    await window.option('claude').click();

    await panel.getByText('Only spaces become dashes').waitFor();
    await window.shows(window.status, '1 running');
    await window.capture('running');
    await window.reload();
    await panel.getByText('Only spaces become dashes').waitFor();
    await window.row('Tasks', `${TITLE}, Running claude`).waitFor();
    gate.emit('open');

    await panel.getByText('leaves none at either end').waitFor();
    await window.row('Tasks', `${TITLE}, Ready`).waitFor();
    await window.shows(window.status, '1 ready');
    await window.row('Runs', 'Task: checks failed').waitFor();
    await window.row('Runs', 'Repair: checks passed').waitFor();
    assert.match(model.requests[2].text, /hello-world-/, 'the failing output went back to the agent');
    assert.match(await panel.locator('header').innerText(), /os sandbox/);
    assert.deepEqual(world.checkout(), checkout);

    await panel.getByRole('tab', { name: 'Transcript' }).press('ArrowRight');
    await window.shows(panel.locator('summary'), /Before the task.*failed with exit code 1/);
    await window.shows(panel.locator('summary'), /After.*passed/);
    await window.capture('checks');
    await panel.getByRole('tab', { name: 'Messages' }).click();
    await window.shows(panel.locator('.entry'), /DECISION.*Trim dashes from both ends/);
    await window.capture('messages');
    await panel.getByRole('tab', { name: 'Artifacts' }).click();
    await panel.getByRole('button', { name: 'changes.patch' }).waitFor();
    await window.capture('artifacts');
    await panel.getByRole('button', { name: 'changes.patch' }).click();
    await window.shows(window.editor('changes.patch'), 'diff --git a/slugify.js');
    await panel.getByRole('tab', { name: 'Transcript' }).click();
    await page.getByRole('tab', { name: /changes.patch/ }).click({ button: 'middle' });

    await window.command('Agent: Review');
    await window.shows(page.locator('.multiDiffEntry'), '^-|-$');
    assert.equal(
      await page.locator('.multiDiffEntry:visible').count(),
      1,
      'only the agent’s change is shown',
    );
    await panel.getByText('leaves none at either end').waitFor();
    await window.capture('review');

    await panel.getByRole('button', { name: 'Land', exact: true }).click();
    await window.toast('Landed agent/make-slugify-handle-punctuation on main').waitFor();
    await window.row('Tasks', `${TITLE}, Landed`).waitFor();
    await window.capture('landed');
    assert.match(world.git('log', '-1', '--format=%B', 'main'), /Agent-Verdict: pass/);
    assert.match(world.git('show', 'main:slugify.js'), /\^-\|-\$/);
    assert.equal(world.git('status', '--porcelain'), ' M README.md');
    assert.equal(world.read('README.md'), EDIT);
  });
});
