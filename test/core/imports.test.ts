import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import ts from 'typescript';
import { ROOT } from '../support/world';

describe('the source', () => {
  it('has no module that needs itself, even for a type', () => {
    const files = fs.readdirSync(`${ROOT}/src`, { recursive: true }).filter((it) => /\.tsx?$/.test(it));
    const imports = new Map(files.map((file) => [file.replace(/\.tsx?$/, ''), importsOf(file)]));
    assert.ok(imports.get('cli/main').some((it) => imports.has(it)));
    const clean = new Set();
    function visit(name, way) {
      assert.ok(!way.includes(name), `A circle: ${[...way.slice(way.indexOf(name)), name].join(' > ')}`);
      if (clean.has(name)) return;
      for (const next of imports.get(name) ?? []) visit(next, [...way, name]);
      clean.add(name);
    }
    for (const name of imports.keys()) visit(name, []);
  });
});

function importsOf(file) {
  const { importedFiles } = ts.preProcessFile(fs.readFileSync(`${ROOT}/src/${file}`, 'utf8'));
  const own = importedFiles.filter(({ fileName }) => fileName.startsWith('.'));
  return own.map(({ fileName }) => path.join(path.dirname(file), fileName));
}
