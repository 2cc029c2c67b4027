import assert from 'node:assert/strict';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { detectChecks, MAX_CHECKS } from '../../../src/core/ecosystem/detect';
import { checkoutSource } from '../../../src/core/ecosystem/project';
import { useWorlds, type World } from '../../support/world';
import { manifest, type Sample } from './samples';
import { JAVASCRIPT } from './samples-javascript';
import { LANGUAGES } from './samples-languages';
import { MIXED } from './samples-mixed';

const PROGRAMS =
  'node npm npx pnpm yarn bun corepack python3 pytest uv poetry go gofmt cargo cargo-fmt cargo-clippy mvn gradle cmake ctest make just dotnet bundle composer';

describe('detection', () => {
  const makeWorld = useWorlds();

  /** Runs `detect` with a PATH of programs that leave a mark if they are started. */
  async function withPrograms(without: string[], detect) {
    const bin = fs.mkdtempSync(path.join(tmpdir(), 'taskyard-test-'));
    for (const name of PROGRAMS.split(' ').filter((it) => !without.includes(it)))
      fs.writeFileSync(path.join(bin, name), `#!/bin/sh\n: > ${bin}/started\n`, { mode: 0o755 });
    const before = process.env.PATH;
    process.env.PATH = bin;
    try {
      const detection = await detect();
      assert.ok(!fs.existsSync(path.join(bin, 'started')), 'Detection started a program.');
      return detection;
    } finally {
      process.env.PATH = before;
      fs.rmSync(bin, { recursive: true });
    }
  }

  async function detectIn(
    world: World,
    { files, ignored = {}, without = [], isInContainer }: Sample,
    save = (text) => text,
  ) {
    for (const [file, text] of Object.entries(files)) world.write(file, save(text));
    for (const [file, text] of Object.entries(ignored)) world.write(file, text.replace('{root}', world.repo));
    world.write('.git/info/exclude', Object.keys(ignored).join('\n'));
    const source = await checkoutSource(world.repo, isInContainer);
    return withPrograms(without, () => detectChecks(source));
  }

  for (const [name, sample] of Object.entries({ ...JAVASCRIPT, ...LANGUAGES, ...MIXED })) {
    it(`reads ${name}`, async () => {
      const world = makeWorld({}, null);
      const detection = await detectIn(world, sample);
      const { checks, leftOut = {} } = sample;
      assert.deepEqual(detection.checks, checks);
      assert.deepEqual(detection.leftOut.map((it) => it.command).sort(), Object.keys(leftOut).sort());
      for (const { command, reason } of detection.leftOut) assert.match(reason, leftOut[command]);
      assert.deepEqual(
        await detectIn(world, sample, (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`),
        detection,
      );
    });
  }

  /** Counts how often a file is read, or the list of files is looked into. */
  async function detectAmong(count: number, fileOf: (index: number) => string, text: string, root = {}) {
    const texts = {
      ...root,
      ...Object.fromEntries(Array.from({ length: count }, (_it, index) => [fileOf(index), text])),
    };
    let work = 0;
    const files = new Proxy(Object.keys(texts), { get: (list, key) => (work++, list[key]) });
    const read = async (file) => (work++, texts[file] ?? '');
    const detection = await detectChecks({
      root: makeWorld({}, null).repo,
      files,
      read,
      isInContainer: true,
    });
    return { ...detection, work };
  }

  const WORKSPACES = [
    [
      'package.json',
      manifest({ test: 'jest' }),
      { 'package.json': '{"workspaces":["p/*"]}' },
      'npm run test --workspaces --if-present',
    ],
    ['Cargo.toml', '', { 'Cargo.toml': '[workspace]' }, 'cargo test --workspace'],
    ['build.gradle', '', { 'settings.gradle': '' }, 'gradle check'],
  ] as const;
  for (const [file, text, root, check] of WORKSPACES) {
    it(`does linear work to find one check for thousands of members with a ${file}`, async () => {
      const few = await detectAmong(300, (index) => `p/${index}/${file}`, text, root);
      const many = await detectAmong(3000, (index) => `p/${index}/${file}`, text, root);
      assert.deepEqual([many.checks, many.leftOut], [[check], []]);
      assert.ok(many.work <= few.work * 11, `${few.work} became ${many.work}`);
    });
  }

  it('keeps to its limits among thousands of separate projects, and says so', async () => {
    const root = { 'package.json': manifest({ lint: 'eslint .' }) };
    const { checks, leftOut } = await detectAmong(3000, (index) => `p/${index}/Cargo.toml`, '', root);
    assert.equal(checks.length, MAX_CHECKS);
    assert.equal(checks[0], 'npm run lint');
    assert.deepEqual(leftOut[0], {
      command: 'cd p/19 && cargo test',
      reason: 'it is over the limit of 20 checks',
    });
    assert.match(leftOut.at(-1).reason, /only the first 100 projects are read/);
  });
});
