import assert from 'node:assert/strict';
import { detectChecks } from '../../../src/core/ecosystem/detect';
import { checkoutSource } from '../../../src/core/ecosystem/project';
import { judge } from '../../../src/core/verdict/verdict';
import { useWorlds } from '../../support/world';

describe('a verdict', () => {
  const results = (codes) =>
    codes.map((exitCode, index) => ({ command: `check ${index}`, ok: exitCode === 0, exitCode }));
  const CASES = [
    [[0], [0], 'pass'],
    [[], [0], 'pass'],
    [[1], [0], 'pass_was_already_failing'],
    [[0], [1], 'regressed'],
    [[1, 0], [1, 1], 'regressed'],
    [[0], [-1], 'regressed'],
    [[1], [1], 'still_failing'],
    [[-1], [-1], 'gate_failed'],
    [[], [], 'unverified'],
  ];
  for (const [before, after, verdict] of CASES) {
    it(`is ${verdict} for the exit codes [${before}] and then [${after}]`, () => {
      assert.equal(judge('tree', results(before), results(after)).verdict, verdict);
    });
  }
});

describe('detected checks', () => {
  const makeWorld = useWorlds();
  const CASES = [
    [{ Makefile: 'test:\n\ttrue\ncheck lint: test\n', 'go.mod': '' }, ['make lint', 'make check']],
    [{ Makefile: 'check := 1\r\ntest:\r\n' }, ['make test']],
    [{ 'go.mod': '' }, ['go test ./... -count=1']],
    [{ 'package.json': '\uFEFF{"scripts":{"test":"mocha","lint":"eslint"}}' }, ['npm run lint', 'npm test']],
    [{ 'package.json': '{"scripts":{"test":"echo \\"Error: no test specified\\" && exit 1"}}' }, []],
    [{ 'pyproject.toml': '' }, ['pytest -q']],
    [{ 'pyproject.toml': '', '.venv/bin/pytest': '' }, ['.venv/bin/pytest -q']],
    [{ 'pyproject.toml': '', 'uv.lock': '' }, ['uv run pytest -q']],
    [{ 'Cargo.toml': '', 'package.json': 'broken' }, ['cargo test']],
  ];
  for (const [files, checks] of CASES) {
    it(`are [${checks}] for ${Object.keys(files)}`, async () => {
      assert.deepEqual((await detectChecks(await checkoutSource(makeWorld({}, files).repo))).checks, checks);
    });
  }
});
