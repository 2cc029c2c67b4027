import { BUILDS } from './projects/builds';
import { describeProject } from './support/suite';

for (const project of BUILDS) describeProject(project);
