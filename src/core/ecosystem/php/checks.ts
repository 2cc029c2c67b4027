import type { Candidate } from '../ecosystem';

export function checks(): Promise<Candidate[]> {
  return Promise.resolve([]);
}
