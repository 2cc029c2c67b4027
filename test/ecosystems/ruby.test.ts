import { BUNDLER } from './projects/ruby';
import { describeProject } from './support/suite';

describeProject(BUNDLER);
