import { workflow, type Samples } from './samples';

const PYTEST = { 'tests/test_a.py': 'def test_a():\n    assert 1\n' };
const UNITTEST = 'import unittest\n\nclass A(unittest.TestCase):\n    def test_a(self): pass\n';
const PYPROJECT = '[dependency-groups]\ndev = ["pytest>=8", "ruff", "mypy"]\n';
const VENV = { '.venv/pyvenv.cfg': '', '.venv/bin/pytest': '' };
const CMAKE = 'project(a C)\nenable_testing()\n';
const ctest = (folder) => `cmake --build ${folder} && ctest --test-dir ${folder} --output-on-failure`;
const GRADLE_WRAPPER = {
  'build.gradle': '',
  gradlew: '',
  'gradle/wrapper/gradle-wrapper.jar': '',
  'gradle/wrapper/gradle-wrapper.properties': 'distributionUrl=https\\://example.test/gradle-0.1-bin.zip\n',
};

export const LANGUAGES: Samples = {
  uv: { files: { 'pyproject.toml': PYPROJECT, 'uv.lock': '', ...PYTEST }, checks: ['uv run pytest -q'] },
  'uv.lock and an environment, but no uv': {
    files: { 'pyproject.toml': PYPROJECT, 'uv.lock': '', ...PYTEST },
    ignored: VENV,
    without: ['uv'],
    checks: ['.venv/bin/python -m pytest -q'],
  },
  'Poetry, with tools that it configures': {
    files: {
      'pyproject.toml': `${PYPROJECT}[tool.ruff]\n[tool.mypy]\n[tool.black]\n`,
      'poetry.lock': '',
      ...PYTEST,
    },
    checks: ['poetry run ruff check .', 'poetry run mypy .', 'poetry run pytest -q'],
    leftOut: { 'black --check .': /black is not installed/ },
  },
  'Ruff that is set to fix what it finds': {
    files: { 'pyproject.toml': `${PYPROJECT}[tool.ruff]\nfix = true\n`, 'uv.lock': '', ...PYTEST },
    checks: ['uv run ruff check --no-fix .', 'uv run pytest -q'],
  },
  'a setting that names a tool, which is no dependency': {
    files: {
      'pyproject.toml': `${PYPROJECT}[tool.black]\n[tool.isort]\nprofile = "black"\n`,
      'uv.lock': '',
      ...PYTEST,
    },
    checks: ['uv run pytest -q'],
    leftOut: { 'black --check .': /black is not installed/ },
  },
  'a formatter that CI runs with nothing to fail on its changes': {
    files: {
      'pyproject.toml': PYPROJECT,
      'uv.lock': '',
      ...PYTEST,
      ...workflow('uvx ruff format', 'uv run pytest'),
    },
    checks: ['uv run pytest -q'],
  },
  'C in a subfolder, with a Makefile that only builds': {
    files: { 'c/Makefile': 'all: demo\ndemo: demo.c\n\t$(CC) -o $@ $<\n', 'c/demo.c': '' },
    checks: [],
    leftOut: { 'cd c && make': /c\/Makefile has no target such as test/ },
  },
  'Python tools that CI runs through tox and pre-commit, and one that it does not': {
    files: {
      'pyproject.toml': `${PYPROJECT}[tool.pyright]\n`,
      'uv.lock': '',
      'tox.ini': '[testenv]\ncommands = pytest {posargs}\n[testenv:types]\ncommands =\n  mypy --strict src\n',
      '.pre-commit-config.yaml': 'repos:\n  - hooks:\n      - id: ruff-format\n',
      ...PYTEST,
      ...workflow('tox -e py,types', 'uses: pre-commit/action@v3'),
    },
    checks: ['uv run ruff format --check .', 'uv run mypy --strict src', 'uv run pytest -q'],
    leftOut: {
      pyright: /CI does not run it/,
      'tox -e py,types': /only \.github\/workflows\/ci\.yml runs it/,
      'pre-commit run --all-files': /only .* runs it/,
    },
  },
  'setup.py with pytest.ini': {
    files: { 'setup.py': '', 'pytest.ini': '', ...PYTEST },
    checks: ['pytest -q'],
  },
  'pytest that is not installed': {
    files: { 'setup.py': '', ...PYTEST },
    without: ['pytest'],
    checks: ['python3 -m pytest -q'],
  },
  'unittest and no manifest': { files: { 'test_a.py': UNITTEST }, checks: ['python3 -m unittest'] },
  'unittest in a folder that is no package': {
    files: { 'pyproject.toml': '', 'tests/test_a.py': UNITTEST },
    checks: ['python3 -m unittest discover -s tests'],
  },
  Django: {
    files: { 'requirements.txt': 'django\n', 'manage.py': '', 'app/tests.py': '' },
    checks: ['python3 manage.py test'],
  },
  'Python with no tests': { files: { 'pyproject.toml': '', 'docs/requirements.txt': '' }, checks: [] },
  'a Python project inside another': {
    files: {
      'pyproject.toml': PYPROJECT,
      ...PYTEST,
      'api/pyproject.toml': PYPROJECT,
      'api/uv.lock': '',
      'api/test_b.py': '',
    },
    checks: ['python3 -m pytest -q --ignore=api', 'cd api && uv run pytest -q'],
  },
  'a uv workspace': {
    files: {
      'pyproject.toml': `${PYPROJECT}[tool.uv.workspace]\n[tool.pytest.ini_options]\n`,
      'uv.lock': '',
      'libs/a/pyproject.toml': '',
      'libs/a/test_a.py': '',
    },
    checks: ['uv run pytest -q'],
  },

  Go: { files: { 'go.mod': '' }, checks: ['go test ./...'] },
  'Go with the tools of its CI': {
    files: {
      'go.mod': '',
      ...workflow(
        'test -z "$(gofmt -s -l .)"',
        'go vet ./...',
        'uses: golangci/golangci-lint-action@v6',
        'go test -race ./...',
        'go test -tags db ./...',
      ),
    },
    checks: ['! gofmt -s -l . | grep .', 'go vet ./...', 'go test ./...'],
    leftOut: {
      'golangci-lint run': /golangci-lint is not installed/,
      'go test -tags db ./...': /same tool with other arguments/,
    },
  },
  'go.work, and a module outside it': {
    files: {
      'go.work': 'use (\n\t./a // first\n\t./b\n)\n',
      'a/go.mod': '',
      'b/go.mod': '',
      'c/go.mod': '',
      'c/c.go': '',
      'tools/go.mod': '',
    },
    checks: ['go test ./a/... ./b/...', 'cd c && GOWORK=off go test ./...'],
  },

  'cargo beside a package.json that cannot be read': {
    files: { 'Cargo.toml': '', 'package.json': 'broken' },
    checks: ['cargo test'],
    leftOut: { 'npm run test': /package\.json is not valid JSON/ },
  },
  'a cargo workspace, with GitLab CI': {
    files: {
      'Cargo.toml': '[workspace]\nmembers = ["a"]\nexclude = ["own"]\n',
      'a/Cargo.toml': '',
      'own/Cargo.toml': '',
      '.gitlab-ci.yml':
        'lint:\n  script:\n    - cargo +nightly fmt --check\n    - cargo clippy -- -D warnings\n    - cargo audit\n',
    },
    checks: [
      'cargo fmt --check',
      'cargo clippy -- -D warnings',
      'cargo test --workspace',
      'cd own && cargo test',
    ],
    leftOut: {
      'cargo audit': /online service/,
      'cargo +nightly fmt --check': /same tool with other arguments/,
    },
  },

  'Maven modules': {
    files: { 'pom.xml': '<modules><module>a</module></modules>', 'a/pom.xml': '' },
    checks: ['mvn -B test'],
  },
  'Maven with integration tests': {
    files: { 'pom.xml': '<artifactId>maven-failsafe-plugin</artifactId>' },
    checks: ['mvn -B verify'],
  },
  'Gradle subprojects': {
    files: { 'settings.gradle.kts': '', 'a/build.gradle.kts': '' },
    checks: ['gradle check'],
  },
  'a wrapper that has downloaded nothing, beside Gradle': { files: GRADLE_WRAPPER, checks: ['gradle check'] },
  'a wrapper that is not executable': {
    files: GRADLE_WRAPPER,
    without: ['gradle'],
    checks: ['sh gradlew check'],
  },

  'CMake alone': {
    files: { 'CMakeLists.txt': CMAKE, 'src/CMakeLists.txt': '', '.gitignore': '/build/\n' },
    checks: [`cmake -S . -B build && ${ctest('build')}`],
  },
  'CMake whose tests are off by default, and whose build git would see': {
    files: { 'CMakeLists.txt': `option(A_BUILD_TESTS "Tests" OFF)\n${CMAKE}` },
    checks: [`cmake -S . -B build -DA_BUILD_TESTS=ON && echo '*' > build/.gitignore && ${ctest('build')}`],
  },
  "the user's build folder, and one that was copied here": {
    files: { 'CMakeLists.txt': CMAKE },
    ignored: {
      'build/CMakeCache.txt': 'CMAKE_HOME_DIRECTORY:INTERNAL=/elsewhere\n',
      'out/build/debug/CMakeCache.txt': 'CMAKE_HOME_DIRECTORY:INTERNAL={root}\n',
    },
    checks: [`cmake -S . -B out/build/debug && ${ctest('out/build/debug')}`],
  },
  "a container, in which the user's build folder is of no use": {
    files: { 'CMakeLists.txt': 'project(a)\n', '.gitignore': '*build*\n' },
    ignored: { 'build/CMakeCache.txt': 'CMAKE_HOME_DIRECTORY:INTERNAL={root}\n' },
    isInContainer: true,
    checks: ['cmake -S . -B cmake-build && cmake --build cmake-build'],
  },

  'a .NET solution': {
    files: {
      'A.sln': '"src\\A\\A.csproj" "tests\\A.Tests\\A.Tests.csproj"',
      'src/A/A.csproj': '',
      'tests/A.Tests/A.Tests.csproj': '',
    },
    checks: ['dotnet test'],
  },
  '.NET projects without one': {
    files: { 'A/A.csproj': '', 'tests/A.Tests/A.Tests.csproj': 'Microsoft.NET.Test.Sdk' },
    checks: ['cd tests/A.Tests && dotnet test'],
    leftOut: { 'cd A && dotnet build': /test projects build/ },
  },
  'RSpec and RuboCop, which CI runs through Rake': {
    files: {
      Gemfile: "gem 'rspec'\ngem 'rubocop'\n",
      Rakefile: 'task default: %i[spec rubocop]\n',
      'spec/a_spec.rb': '',
      ...workflow('bundle exec rake'),
    },
    checks: ['bundle exec rubocop', 'bundle exec rspec'],
  },
  Minitest: { files: { Gemfile: '', Rakefile: 'Rake::TestTask.new\n' }, checks: ['bundle exec rake test'] },
  'Composer scripts': {
    files: {
      'composer.json': JSON.stringify({
        scripts: {
          test: ['@lint', '@php vendor/bin/phpunit'],
          lint: 'phpcs',
          format: 'pint',
          'post-install-cmd': 'x',
        },
        'require-dev': { 'phpunit/phpunit': '*', 'phpstan/phpstan': '*', 'squizlabs/php_codesniffer': '*' },
      }),
      'phpunit.xml': '',
      'phpstan.neon': '',
    },
    checks: ['vendor/bin/phpstan analyse', 'composer run-script test'],
    leftOut: {
      'composer run-script lint': /already run/,
      'composer run-script format': /rewrites/,
      'vendor/bin/phpunit': /already run/,
    },
  },
};
