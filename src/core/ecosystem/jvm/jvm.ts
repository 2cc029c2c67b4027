import type { Ecosystem } from '../ecosystem';
import { checks } from './checks';

export const jvm: Ecosystem = {
  name: 'JVM',
  manifest: /^(pom\.xml|(build|settings)\.gradle(\.kts)?)$/,
  programs: 'mvn mvnw gradle gradlew sbt'.split(' '),
  checks,
};
