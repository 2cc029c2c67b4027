import path from 'node:path';
import { needConda, needProgram } from '../../support/tools';
import { AUTHORITY, type Project } from '../support/project';
import { PACKAGES, RELEASES, zip, type Files, type Registry } from '../support/registry';

const reference = (name) => `<PackageReference Include="${name}" Version="1.0.0" />`;

/** A V3 feed of packages that bring source code. */
function publish({ url }: Registry): Files {
  const resources = [{ '@id': `${url}/flat/`, '@type': 'PackageBaseAddress/3.0.0' }];
  const files = { '/v3/index.json': JSON.stringify({ version: '3.0.0', resources }) };
  for (const { name, version, word } of RELEASES) {
    const metadata = `<id>${name}</id><version>${version}</version><authors>Test</authors><description>A word</description>`;
    files[`/flat/${name}/index.json`] = JSON.stringify({ versions: PACKAGES[name] });
    files[`/flat/${name}/${version}/${name}.${version}.nupkg`] = zip({
      [`${name}.nuspec`]: `<package><metadata>${metadata}</metadata></package>`,
      [`build/${name}.targets`]:
        '<Project><ItemGroup><Compile Include="$(MSBuildThisFileDirectory)Word.cs" /></ItemGroup></Project>',
      'build/Word.cs': `static class ${name}Package { public const string Word = "${word}"; }`,
    });
  }
  return files;
}

function sources(packages: string[], expected: string) {
  return {
    'Program.cs': `var words = string.Join(", ", ${packages.map((name) => `${name}Package.Word`).join(', ')});
System.Console.WriteLine(words);
return words == "${expected}" ? 0 : 1;
`,
  };
}

function settings({ url, token }: Registry, world) {
  if (token) {
    world.env.http_proxy = world.env.HTTPS_PROXY;
    world.env.SSL_CERT_FILE = path.join(world.home, AUTHORITY);
    world.env.NUGET_CERT_REVOCATION_MODE = 'offline';
  }
  const login = `<company><add key="Username" value="me" /><add key="ClearTextPassword" value="${token}" /></company>`;
  return {
    '.nuget/NuGet/NuGet.Config': `<configuration>
  <packageSources>
    <clear />
    <add key="company" value="${url}/v3/index.json" allowInsecureConnections="true" />
  </packageSources>
  <packageSourceCredentials>${token ? login : ''}</packageSourceCredentials>
</configuration>
`,
  };
}

export const DOTNET: Project = {
  name: '.NET',
  tools(world, context) {
    needProgram(context, 'zip');
    const root = path.join(needConda(context, 'dotnet-sdk', '10.0.401'), 'lib/dotnet');
    world.link(path.join(root, 'dotnet'));
    Object.assign(world.env, {
      DOTNET_ROOT: root,
      // NuGet reads only the name in lower case.
      no_proxy: world.env.NO_PROXY,
      DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: '1',
      DOTNET_CLI_TELEMETRY_OPTOUT: '1',
      DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE: '1',
      DOTNET_GENERATE_ASPNET_CERTIFICATE: 'false',
    });
  },
  files: {
    // No test framework can be had without nuget.org, so the build runs the program. No server outlives it.
    'words.csproj': `<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net10.0</TargetFramework>
    <UseAppHost>false</UseAppHost>
    <UseSharedCompilation>false</UseSharedCompilation>
  </PropertyGroup>
  <ItemGroup>
    ${reference('alpha')}
  </ItemGroup>
  <Target Name="RunWords" AfterTargets="Build"><Exec Command="dotnet $(TargetPath)" /></Target>
</Project>
`,
    '.gitignore': 'bin/\nobj/\n',
  },
  sources,
  checks: ['dotnet build'],
  dependencies: {
    publish,
    settings,
    stores: ['.nuget/packages', '.local/share/NuGet'],
    add: 'dotnet add package beta --version 1.0.0',
  },
};
