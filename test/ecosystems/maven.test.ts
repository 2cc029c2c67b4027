import { MAVEN, NEWER_MAVEN } from './projects/jvm';
import { refusesOtherHosts } from './support/jvm';
import { describePrivateProject, describeProject } from './support/suite';

const download = (url) => `mkdir "$TMPDIR/other"; cd "$TMPDIR/other"
echo '<settings><mirrors><mirror><id>other</id><mirrorOf>*</mirrorOf><url>${url}</url></mirror></mirrors></settings>' > settings.xml
mvn -B -s settings.xml test.example:absent:1.0.0:run`;

describeProject(MAVEN, (world) => refusesOtherHosts(world, download));
describePrivateProject(NEWER_MAVEN, (world) => refusesOtherHosts(world, download));
