import type { Ecosystem } from '../ecosystem';
import { checks } from './checks';

export const ruby: Ecosystem = {
  name: 'Ruby',
  manifest: /^(Gemfile|Rakefile)$|\.gemspec$/,
  programs: 'ruby bundle rake rspec rubocop'.split(' '),
  checks,
};
