import { manifest, workflow, type Samples } from './samples';

const USUAL = {
  test: 'jest',
  lint: 'eslint .',
  typecheck: 'tsc --noEmit',
  'format:check': 'prettier --check .',
};
const MEMBERS = {
  'packages/a/package.json': manifest({ test: 'jest' }, { name: 'a' }),
  'packages/b/package.json': manifest({ test: 'jest', typecheck: 'tsc' }, { name: 'b' }),
};
const workspace = (scripts = {}, rest = {}) =>
  manifest(scripts, { name: 'root', workspaces: ['packages/*'], ...rest });

export const JAVASCRIPT: Samples = {
  'the usual scripts, the cheap ones first': {
    files: { 'package.json': manifest({ ...USUAL, format: 'prettier --write .', start: 'node .' }) },
    checks: ['npm run format:check', 'npm run lint', 'npm run typecheck', 'npm test'],
    leftOut: { 'npm run format': /rewrites files/ },
  },
  pnpm: {
    files: { 'package.json': manifest({ test: 'jest' }), 'pnpm-lock.yaml': '' },
    checks: ['pnpm test'],
  },
  'pnpm that only Corepack has': {
    files: { 'package.json': manifest({ test: 'jest' }, { packageManager: 'pnpm@9.0.0' }) },
    without: ['pnpm'],
    checks: ['corepack pnpm test'],
  },
  'Yarn, which has a command named check': {
    files: { 'package.json': manifest({ test: 'jest', check: 'tsc' }), 'yarn.lock': '' },
    checks: ['yarn run check', 'yarn test'],
  },
  'Bun, whose own test runner is not the script': {
    files: { 'package.json': manifest({ test: 'vitest' }), 'bun.lock': '' },
    checks: ['bun run test'],
  },
  'Bun without a script': {
    files: { 'package.json': '{}', 'bun.lock': '', 'a.test.ts': '' },
    checks: ['bun test'],
  },
  'the script of npm init': {
    files: { 'package.json': manifest({ test: 'echo "Error: no test specified" && exit 1' }) },
    checks: [],
  },
  'a test script that lints': {
    files: {
      'package.json': manifest({ ...USUAL, pretest: 'npm run lint', test: 'run-s type* unit', unit: 'jest' }),
    },
    checks: ['npm run format:check', 'npm test'],
    leftOut: {
      'npm run lint': /by `npm test`/,
      'npm run typecheck': /by `npm test`/,
      'npm run unit': /by `npm test`/,
    },
  },
  'a script that only calls the others': {
    files: {
      'package.json': manifest({ test: 'jest', lint: 'eslint .', check: 'concurrently npm:lint "npm test"' }),
    },
    checks: ['npm run lint', 'npm test'],
    leftOut: { 'npm run check': /already run by `npm run lint` and `npm test`/ },
  },
  'variants of the tests': {
    files: {
      'package.json': manifest({
        test: 'mocha test/unit',
        'test:coverage': 'c8 mocha test/unit',
        'test:watch': 'npm test -- --watch',
        'test:api': 'mocha test/api',
        'test:slow': 'mocha test/slow',
        'test:fast': 'npm test -- --grep fast',
        'test:ui': 'playwright test',
        'lint:css': 'stylelint src',
      }),
      'package-lock.json': '{"packages":{"node_modules/stylelint":{}}}',
      ...workflow('npm test', 'npm run test:api', 'npm run test:fast', 'npm run test:ui'),
    },
    checks: ['npm run lint:css', 'npm test', 'npm run test:api'],
    leftOut: {
      'npm run test:coverage': /already run/,
      'npm run test:watch': /watches/,
      'npm run test:slow': /CI does not run it/,
      'npm run test:fast': /runs `npm test` with other arguments/,
      'npm run test:ui': /browser/,
    },
  },
  'parts of the tests, and no whole': {
    files: {
      'package.json': manifest({ 'test:a': 'mocha a', 'test:b': 'node b.js', 'test:setup': 'node s.js' }),
    },
    checks: ['npm run test:a', 'npm run test:b'],
  },
  'main scripts that watch or fix': {
    files: { 'package.json': manifest({ test: 'jest --watch src', lint: 'eslint --fix src' }) },
    checks: ['npx eslint src', 'npx jest src'],
    leftOut: { 'npm test': /watches/, 'npm run lint': /rewrites/ },
  },
  'runners that watch only outside CI': {
    files: { 'package.json': manifest({ test: 'vitest && react-scripts test --watchAll=false' }) },
    checks: ['npm test'],
  },
  'a deployment behind other scripts': {
    files: {
      'package.json': manifest({
        test: 'jest',
        posttest: 'with-secrets -- npm run ship',
        ship: './tools/ship',
      }),
      'tools/ship': '#!/bin/sh\nif [ -n "$CI" ]; then\n  npm publish\nfi\n',
    },
    checks: [],
    leftOut: { 'npm test': /publishes/ },
  },
  'tests that go on to a browser': {
    files: { 'package.json': manifest({ test: 'jest && playwright test' }) },
    checks: ['npx jest'],
    leftOut: { 'npm test': /browser/ },
  },
  'scripts that call each other without end': {
    files: {
      'package.json': manifest({ test: 'npm run a -- x && jest', a: 'npm test -- y && npm test -- z' }),
    },
    checks: ['npm test'],
  },
  'a linter that is neither installed nor declared': {
    files: { 'package.json': manifest({ test: 'ava', lint: 'xo' }) },
    checks: ['npm test'],
    leftOut: { 'npm run lint': /xo is not installed/ },
  },
  'TypeScript that no script checks': {
    files: { 'package.json': manifest({ test: 'jest' }), 'tsconfig.json': '{}' },
    checks: ['npx tsc --noEmit', 'npm test'],
  },
  'a build that CI runs before it lints': {
    files: {
      'package.json': manifest({ test: 'jest', lint: 'eslint .', build: 'tsc', strict: 'tsc -p strict' }),
      'tsconfig.json': '{}',
      ...workflow('npm run build', 'npm run lint && npm run strict', 'npm test', 'npx playwright test'),
    },
    checks: ['npm run build', 'npm run lint', 'npm run strict', 'npm test'],
    leftOut: { 'npx playwright test': /browser/ },
  },
  'a formatter that CI runs to rewrite some folders': {
    files: {
      'package.json': manifest({ test: 'jest', format: 'prettier --write src/** test' }),
      ...workflow('npm run format', 'git diff --exit-code', 'npm test'),
    },
    checks: ['npx prettier --check src/** test', 'npm test'],
    leftOut: { 'npm run format': /rewrites/ },
  },
  'scripts that cannot fail': {
    files: {
      'package.json': manifest({
        test: 'echo no tests yet && exit 0',
        lint: 'eslint src || true',
        typecheck: 'npm run compile || echo ignored',
        compile: 'tsc',
      }),
      'a.test.js': '',
    },
    checks: ['npx eslint src', 'npx vitest run'],
    leftOut: {
      'npm test': /cannot fail/,
      'npm run lint': /cannot fail/,
      'npm run typecheck': /cannot fail/,
      'npm run compile': /CI/,
    },
  },
  'scripts that can fail after a step that cannot': {
    files: {
      'package.json': manifest({
        test: 'rm -r out || true; jest',
        lint: 'eslint . || { echo failed; exit 1; }',
        typecheck: 'tsc || echo failed && exit 1',
      }),
    },
    checks: ['npm run lint', 'npm run typecheck', 'npm test'],
  },
  'scripts that call a deployment, or a dry run of one': {
    files: {
      'package.json': manifest({
        test: 'jest && npm run release:dry-run',
        check: 'npm run deploy:staging',
        'release:dry-run': 'node ship.js --dry-run',
        'deploy:staging': 'node ship.js',
      }),
    },
    checks: ['npm test'],
    leftOut: { 'npm run check': /deploys/ },
  },
  'an npm workspace': {
    files: { 'package.json': workspace(), ...MEMBERS },
    checks: ['npm run typecheck --workspaces --if-present', 'npm run test --workspaces --if-present'],
  },
  'a pnpm workspace, and a project outside it': {
    files: {
      'package.json': manifest({}),
      'pnpm-workspace.yaml': 'packages:\n  - "packages/**"\n',
      'tool/package.json': manifest({ test: 'jest' }),
      'tool/package-lock.json': '',
      ...MEMBERS,
    },
    checks: ['pnpm -r run typecheck', 'pnpm -r run test', 'cd tool && npm test'],
  },
  'a Yarn 4 workspace': {
    files: {
      'package.json': workspace({ test: 'node root.js' }, { packageManager: 'yarn@4.1.0' }),
      ...MEMBERS,
    },
    checks: [
      'yarn workspaces foreach --all run typecheck',
      'yarn test',
      'yarn workspaces foreach --all --exclude root run test',
    ],
  },
  'a Yarn 1 workspace': {
    files: { 'package.json': workspace(), 'yarn.lock': '', ...MEMBERS },
    checks: ['cd packages/b && yarn run typecheck', 'yarn workspaces run test'],
    leftOut: { 'yarn workspaces run typecheck': /only the members that have it/ },
  },
  'a Bun workspace': {
    files: { 'package.json': workspace(), 'bun.lock': '', ...MEMBERS },
    checks: ["bun run --filter '*' typecheck", "bun run --filter '*' test"],
  },
  'a workspace with an example among its members': {
    files: {
      'package.json': workspace({}, { workspaces: ['lib', 'examples/*'] }),
      'lib/package.json': manifest({ test: 'jest' }),
      'examples/a/package.json': manifest({ test: 'jest' }),
    },
    checks: ['cd lib && npm test'],
    leftOut: {
      'npm run test --workspaces --if-present': /"examples"/,
      'cd examples/a && npm test': /"examples"/,
    },
  },
  'a script that rewrites files in every member': {
    files: {
      'package.json': workspace(),
      'packages/a/package.json': manifest({ test: 'jest', lint: 'prettier --write .' }),
      'packages/b/package.json': manifest({ test: 'jest', lint: 'prettier --write .' }),
    },
    checks: ['npm run test --workspaces --if-present'],
    leftOut: { 'npm run lint --workspaces --if-present': /rewrites/ },
  },
  'a root that runs its members': {
    files: { 'package.json': workspace({ test: 'jest', typecheck: 'turbo run typecheck' }), ...MEMBERS },
    checks: ['npm run typecheck', 'npm test'],
    leftOut: {
      'npm run typecheck --workspaces --if-present': /already run by `npm run typecheck`/,
      'npm run test --workspaces --if-present': /already run by `npm test`/,
    },
  },
  'a root that runs one member, and a member that watches': {
    files: {
      'package.json': workspace({ test: 'npm test -w a' }),
      ...MEMBERS,
      'packages/c/package.json': manifest({ typecheck: 'tsc -w' }),
    },
    checks: ['cd packages/b && npm run typecheck', 'npm test', 'cd packages/b && npm test'],
    leftOut: {
      'npm run typecheck --workspaces --if-present': /watches/,
      'cd packages/c && npm run typecheck': /watches/,
      'cd packages/a && npm test': /already run/,
    },
  },
};
