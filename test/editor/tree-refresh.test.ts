import assert from 'node:assert/strict';
import { buildSync } from 'esbuild';
import { eventually, ROOT, SAMPLE, World } from '../support/world';
import { startEditor } from './editor';
import { packStandIn } from './install';
import { captureFailures } from './window';

/** Taskyard's tree, with a source that changes right after the first read. No real task can be timed so closely. */
const SOURCE = `
import { EventEmitter, TreeItemCollapsibleState, window } from 'vscode';
import { createTree } from './src/extension/views/tree';

export function activate() {
  const changed = new EventEmitter();
  let label = 'Before';
  function nodesOf() {
    if (label === 'Before') setImmediate(() => changed.fire((label = 'After')));
    return [{ id: 'group', label: 'Group', collapsibleState: TreeItemCollapsibleState.Expanded, children: [{ label }] }];
  }
  createTree('changing', { firstRows: Promise.resolve(), all: [{}], onDidChange: changed.event }, nodesOf);
  window.setStatusBarMessage('The tree is registered');
}
`;

describe('a tree in VS Code that changes while it is first read', () => {
  let world, editor, window;
  captureFailures(() => window);

  before(async function () {
    world = new World(SAMPLE);
    const { outputFiles } = buildSync({
      stdin: { contents: SOURCE, resolveDir: ROOT },
      ...{ bundle: true, write: false, platform: 'node', external: ['vscode'] },
    });
    const views = { scm: [{ id: 'changing', name: 'Changing' }] };
    const vsix = await packStandIn(world, 'test.tree', outputFiles[0].text, undefined, { views });
    editor = await startEditor(this, world, { standIns: [vsix] });
    window = await editor.open(world.repo);
  });

  after(async () => {
    await editor?.close();
    await world?.dispose();
  });

  it('shows the new rows, and no empty group', async () => {
    await window.page.getByText('The tree is registered').first().waitFor();
    await window.command('Source Control: Focus on Changing View');
    const rows = window.sideBar.getByRole('tree', { name: 'Changing' }).getByRole('treeitem');
    await eventually(async () => assert.deepEqual(await rows.allInnerTexts(), ['Group', 'After']), 30_000);
  });
});
