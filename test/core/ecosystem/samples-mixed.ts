import { manifest, workflow, type Samples } from './samples';

const GO = { 'go.mod': '', 'a.go': '' };
const JEST = manifest({ test: 'jest' });

export const MIXED: Samples = {
  'Make recipes that cannot fail': {
    files: {
      'go.mod': 'module a\n',
      Makefile: 'fmt-check:\n\tgofmt -l .\nvet:\n\t-go vet ./...\ntest:\n\t@-go test ./...\n',
    },
    checks: ['go test ./...'],
    leftOut: { 'make fmt-check': /cannot fail/, 'make vet': /cannot fail/, 'make test': /cannot fail/ },
  },
  'no project': { files: { 'README.md': '' }, checks: [] },
  'make check beside make test': {
    files: { Makefile: 'lint := 1\ntest:\n\t./unit\ncheck:\n\t./audit\ntest.o: test.c\n' },
    checks: ['make test', 'make check'],
  },
  'make check that is make test': {
    files: { Makefile: 'check: test\ntest:\n\t./unit\n' },
    checks: ['make test'],
    leftOut: { 'make check': /already run by `make test`/ },
  },
  'targets that run go through variables and an included file': {
    files: {
      ...GO,
      'b/go.mod': '',
      'b/b.go': '',
      Makefile: 'GO ?= go\nMODULES = . b\ninclude rules.mk\nfmt:\n\t$(GO) fmt ./...\n',
      'rules.mk':
        'test: fmt\n\t@$(foreach it,$(MODULES), \\\n\t\t(cd $(it) && $(GO) test -race ./...) &&) true\n',
    },
    checks: ['make test'],
    leftOut: {
      'go test ./...': /by `make test`/,
      'cd b && go test ./...': /by `make test`/,
      'make fmt': /rewrites/,
    },
  },
  'a target that tests one package': {
    files: { ...GO, Makefile: 'test:\n\tgo test ./parser\n' },
    checks: ['make test', 'go test ./...'],
  },
  'targets that need a database, deploy, or lack their tool': {
    files: {
      ...GO,
      Makefile:
        'test: db\n\tgo test ./...\ndb:\n\tdocker compose up -d\nlint:\n\tgolangci-lint run\ncheck:\n\t$(MAKE) deploy\ndeploy:\n\t./up\n',
    },
    checks: ['go test ./...'],
    leftOut: {
      'make test': /service/,
      'make lint': /golangci-lint is not installed/,
      'make check': /deploys/,
    },
  },
  'a Makefile, and no make': {
    files: { ...GO, Makefile: 'test:\n\tgo test -short ./...\n' },
    without: ['make'],
    checks: ['go test ./...'],
    leftOut: { 'make test': /make is not installed/ },
  },
  'ctest beside make test': {
    files: { Makefile: 'test:\n\t./smoke\n', 'CMakeLists.txt': 'include(CTest)\n', '.gitignore': 'build\n' },
    checks: [
      'make test',
      'cmake -S . -B build && cmake --build build && ctest --test-dir build --output-on-failure',
    ],
  },
  'a justfile': {
    files: {
      'Cargo.toml': '',
      justfile: [
        'cargo := "cargo"\nalias t := test\n',
        '[group("dev")]\ntest *args: lint\n    {{cargo}} test {{args}}\n',
        'lint:\n    @cargo clippy\n',
        'fmt-check:\n    cargo fmt --check\n',
        'test-one name:\n    cargo test {{name}}\n',
        'check: (watch "check")\n',
        'watch command:\n    cargo watch -x {{command}}\n',
      ].join('\n'),
    },
    checks: ['just fmt-check', 'just test'],
    leftOut: {
      'just lint': /by `just test`/,
      'cargo test': /by `just test`/,
      'just test-one': /needs arguments/,
      'just check': /watches/,
    },
  },
  'a recipe that is given a command, and a target that only adds coverage': {
    files: {
      ...GO,
      justfile: 'lint:\n  just in-env go vet ./...\nin-env +command:\n  env A=1 {{ command }}\n',
      Makefile: 'test:\n\tgo test ./...\ncover:\n\tgo test -cover ./... && ./report\n',
      ...workflow('go vet ./...', 'make cover'),
    },
    checks: ['just lint', 'make test'],
    leftOut: { 'go test ./...': /by `make test`/, 'make cover': /by `make test`/ },
  },
  'a quote that is never closed': {
    files: { Makefile: `test:\n\t./unit "${'$$(pwd) '.repeat(60)}\n` },
    checks: ['make test'],
  },
  'Go beside npm': { files: { ...GO, 'package.json': JEST }, checks: ['npm test', 'go test ./...'] },
  'subfolders whose names a shell would misread': {
    files: { "it's $here/package.json": JEST, '-x/Cargo.toml': '' },
    checks: [`cd 'it'\\''s $here' && npm test`, 'cd ./-x && cargo test'],
  },
  'a target that runs a subfolder through a shell script': {
    files: {
      Makefile: 'test:\n\tsh run.sh\n',
      'run.sh': 'TOOL=npm\n(cd web && $TOOL test)\n',
      'web/package.json': JEST,
    },
    checks: ['make test'],
    leftOut: { 'cd web && npm test': /by `make test`/ },
  },
  "examples, samples for tests, and others' code": {
    files: {
      'package.json': JEST,
      'examples/a/package.json': JEST,
      'test/app/package.json': JEST,
      'vendor/a/package.json': JEST,
    },
    checks: ['npm test'],
    leftOut: {
      'cd examples/a && npm test': /folder "examples"/,
      'cd test/app && npm test': /inside the tests/,
    },
  },
  'CI with a matrix of folders, a service, and jobs that do not judge a change': {
    files: {
      'api/go.mod': '',
      'api/a.go': '',
      'package.json': manifest({ test: 'jest', 'test:db': 'mocha db' }),
      '.github/workflows/ci.yml': [
        'on: pull_request\njobs:',
        '  vet:\n    strategy: { matrix: { dir: [api] } }\n    defaults: { run: { working-directory: "${{ matrix.dir }}" } }',
        '    steps: [{ run: go vet ./... }, { run: staticcheck ./..., continue-on-error: true }]',
        '  db:\n    services: { db: { image: postgres } }\n    steps: [{ run: "npm run test:db" }]',
      ].join('\n'),
      '.github/workflows/release.yml':
        'on: { push: { tags: ["*"] } }\njobs: { a: { steps: [{ run: npx tsc }] } }',
      '.github/workflows/broken.yml': 'jobs: [',
    },
    checks: ['cd api && go vet ./...', 'npm test', 'cd api && go test ./...'],
    leftOut: { 'npm run test:db': /service/ },
  },
  'a shell script that only CI runs': {
    files: { 'ci/run-tests.sh': './a.out\n', ...workflow('./ci/run-tests.sh') },
    checks: [],
    leftOut: { './ci/run-tests.sh': /only \.github\/workflows\/ci\.yml runs it/ },
  },
};
