import assert from 'node:assert/strict';
import { build } from 'esbuild';
import { ROOT } from '../support/world';

describe('the source', () => {
  it('has no module that needs itself to load', async () => {
    const entryPoints = [
      'src/cli/main.ts',
      'src/cli/bin/*.ts',
      'src/extension/main.ts',
      'src/webview/main.tsx',
    ];
    const options = { absWorkingDir: ROOT, outdir: 'unwritten', write: false, packages: 'external' } as const;
    const { metafile } = await build({
      ...options,
      entryPoints,
      bundle: true,
      metafile: true,
      platform: 'node',
    });
    const clean = new Set();
    function visit(file, way) {
      assert.ok(!way.includes(file), `A circle: ${[...way.slice(way.indexOf(file)), file].join(' > ')}`);
      if (clean.has(file)) return;
      for (const { path, external } of metafile.inputs[file].imports)
        if (!external) visit(path, [...way, file]);
      clean.add(file);
    }
    for (const file of Object.keys(metafile.inputs)) visit(file, []);
  });
});
