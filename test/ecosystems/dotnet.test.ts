import { DOTNET } from './projects/dotnet';
import { describePrivateProject, describeProject } from './support/suite';

describeProject(DOTNET);
describePrivateProject(DOTNET);
