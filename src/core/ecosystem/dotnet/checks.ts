import path from 'node:path';
import { optionalTool } from '../checks/names';
import type { Candidate, CheckRules } from '../checks/rules';
import { definingMatches } from '../checks/sections';
import { quote } from '../checks/shell';
import { Project } from '../project';

const SOLUTION = /^[^/]+\.slnx?$/;
const PROJECT = /^[^/]+\.[cf]sproj$/;
const TEST_PROJECT = /(test|spec)[^/]*\.[cf]sproj/i;

export const checks: CheckRules = {
  candidates,
  tools: [
    { name: 'dotnet test', kind: 'test' },
    { name: 'dotnet build', kind: 'build' },
    { name: 'dotnet format', kind: 'format', problems: { rewrites: /^(?!.* --(verify-no-changes|check))/ } },
    { name: 'dotnet watch', problems: { watches: true } },
    { name: 'dotnet nuget push', problems: { publishes: true } },
  ],
  definingFiles: /\.runsettings$|(^|\/)xunit\.runner\.json$/,
  definingParts: [
    definingMatches(
      /\.([cf]sproj|props)$/,
      /<(IsTestProject|TreatWarningsAsErrors|NoWarn|VSTestTestCaseFilter)>[^<]*|<Compile Remove=[^>]*/g,
    ),
  ],
};

async function candidates(project: Project): Promise<Candidate[]> {
  const own = project.files.filter((it) => SOLUTION.test(it) || PROJECT.test(it));
  // Of several solutions, the one with the shortest name is most often the whole.
  const [solution, ...others] = own
    .filter((it) => SOLUTION.test(it))
    .sort((one, other) => one.length - other.length);
  const file = solution ?? own.find((it) => TEST_PROJECT.test(it)) ?? own[0] ?? '';
  const { solutions, hasTests } = await survey(project);
  if (!solution && solutions.includes(path.posix.basename(file))) return [];
  const text = await project.read(file);
  const isTested = solution
    ? TEST_PROJECT.test(text) || hasTests
    : /Microsoft\.NET\.Test\.Sdk|MSTest|xunit|nunit|<IsTestProject>true/i.test(text);
  const verb = isTested ? 'test' : 'build';
  const target = own.length > 1 ? ` ${quote(file)}` : '';
  const leftOut = !isTested && hasTests ? 'the test projects build what they test' : undefined;
  return [
    optionalTool(`dotnet format${target} --verify-no-changes`, false),
    { command: `dotnet ${verb}${target}`, role: 'standard', kind: verb, leftOut },
    ...others.map((it): Candidate => ({
      command: `dotnet ${verb} ${quote(it)}`,
      role: 'standard',
      leftOut: `${file} is the main solution`,
    })),
  ];
}

const surveys = new WeakMap<object, Promise<{ solutions: string[]; hasTests: boolean }>>();

/** The names of the projects that solutions list, and whether the repository has a test project. */
function survey({ source }: Project) {
  const read = async () => {
    const texts = await Promise.all(
      source.files.filter((it) => /\.slnx?$/.test(it)).map((it) => new Project(source).read(it)),
    );
    const solutions = texts.flatMap((it) => it.match(/[^"\\/]+\.[cf]sproj/g) ?? []);
    return { solutions, hasTests: source.files.some((it) => TEST_PROJECT.test(it)) };
  };
  const result = surveys.get(source) ?? read();
  surveys.set(source, result);
  return result;
}
