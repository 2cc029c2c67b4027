import { PYTHON } from './projects/python';
import { describeProject } from './support/suite';

for (const project of PYTHON) describeProject(project);
