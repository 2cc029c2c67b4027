import path from 'node:path';
import { askGit, gitList } from '../../../git/git';
import type { Repository } from '../../../git/repository';
import { SUBMODULE_MODE } from '../../../git/trees';
import { isTaskFile } from '../../../task/format';
import { digest } from '../../../text';

/** What a commit holds for a set-up. Paths are relative to the repository. */
export interface Inputs {
  tracked: Set<string>;
  /** The lock files, manifests, and scripts that a command names. */
  declared: Set<string>;
  /** Stands for the declared files, and for the submodules. */
  declaredKey: string;
  /** Stands for all files but the tasks' own. */
  treeKey: string;
}

/** Lock files, manifests, and the settings of package managers. `*` is any part of a name. */
const MANIFESTS = [
  '*.lock *.lockb *.lockfile *.locked *-lock.json *-lock.yaml *.lock.json *.lock.hcl',
  'package.json package.yaml npm-shrinkwrap.json pnpm-workspace.yaml lerna.json deno.json* bunfig.toml binding.gyp',
  '.npmrc .yarnrc* .pnpmfile.* .nvmrc .*-version .tool-versions *mise.toml .env .env.* .gitmodules',
  'pyproject.toml setup.py setup.cfg Pipfile *requirements*.txt *requirements*.in constraints*.txt',
  'uv.toml poetry.toml pixi.toml pylock*.toml environment.y*ml pip.conf',
  'Cargo.toml rust-toolchain* go.mod go.sum go.work* Gemfile gems.rb *.gemspec composer.json auth.json',
  'pom.xml *.gradle *.gradle.kts gradle.properties *.versions.toml *.sbt deps.edn project.clj',
  '*.csproj *.fsproj *.vbproj *.sln *.slnx Directory.*.props global.json nuget.config packages.config',
  'mix.exs rebar.config pubspec.yaml Package.swift Package.resolved Podfile *.cabal cabal.project* stack.yaml',
  'vcpkg*.json conanfile.* build.zig.zon Project.toml Manifest.toml *.opam cpanfile* .pre-commit-config.yaml',
].flatMap((line) => line.split(' '));
const MANIFEST_NAME = new RegExp(
  `^(${MANIFESTS.map((name) => name.replaceAll('.', '\\.').replaceAll('*', '.*')).join('|')})$`,
  'i',
);
const MANIFEST_FOLDER =
  /(^|\/)(patches|requirements|\.cargo|\.mvn|\.bundle|gradle\/wrapper|\.yarn\/(cache|patches|plugins|releases))\//;

/** These decide by the sources' times, without reading them, so they must not pass for an install script. */
const BUILD_FILE = /makefile|\.(mk|ninja)$/i;

export function isManifest(file: string): boolean {
  return MANIFEST_NAME.test(path.posix.basename(file)) || MANIFEST_FOLDER.test(file);
}

/** Undefined if the commands, or a script that they name, ask for the task's text. */
export async function readInputs(
  { root }: Repository,
  commit: string,
  commands: string[],
): Promise<Inputs | undefined> {
  const entries = (await gitList(root, ['ls-tree', '-r', '-z', commit])).map((line) => ({
    line,
    file: line.slice(line.indexOf('\t') + 1),
    isSubmodule: line.startsWith(SUBMODULE_MODE),
  }));
  const files = entries.flatMap(({ file, isSubmodule }) => (isSubmodule ? [] : file));
  const scripts = namedIn(commands, files);
  const search = ['grep', '--quiet', '--fixed-strings', 'get-task', commit, '--', ...scripts];
  if (commands.some((command) => command.includes('get-task'))) return undefined;
  if (scripts.length > 0 && (await askGit(root, search)) !== undefined) return undefined;
  const declared = new Set([...scripts, ...files.filter((file) => isManifest(file) && !isTaskFile(file))]);
  const keyOf = (some: typeof entries) => digest(some.map(({ line }) => line).join('\0'), 32);
  return {
    tracked: new Set(files),
    declared,
    declaredKey: keyOf(entries.filter(({ file, isSubmodule }) => isSubmodule || declared.has(file))),
    treeKey: keyOf(entries.filter(({ file }) => !isTaskFile(file))),
  };
}

function namedIn(commands: string[], files: string[]): string[] {
  const words = new Set(
    commands
      .flatMap((command) => command.split(/[\s;&|<>()'"`=,[\]\\]+/))
      .map((it) => path.posix.normalize(it)),
  );
  return files.filter((file) => words.has(file) && !BUILD_FILE.test(file));
}
