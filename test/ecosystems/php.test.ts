import { COMPOSER } from './projects/php';
import { describeProject } from './support/suite';

describeProject(COMPOSER);
