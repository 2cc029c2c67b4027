import { RUST } from './projects/rust';
import { describeProject } from './support/suite';

describeProject(RUST);
