import { JAVASCRIPT } from './projects/javascript';
import { describeProject } from './support/suite';

for (const project of JAVASCRIPT) describeProject(project);
