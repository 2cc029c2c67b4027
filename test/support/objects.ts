import { execFileSync } from 'node:child_process';
import type { World } from './world';

/** The bytes of all commits, trees and blobs that `revision` reaches in the repository at `folder`. */
export function allObjects(world: World, revision: string, folder = '.'): string {
  const options = { cwd: world.path(folder), env: world.env, encoding: 'latin1' } as const;
  const input = execFileSync('git', ['rev-list', '--objects', '--no-object-names', revision], options);
  return execFileSync('git', ['cat-file', '--batch'], { ...options, input });
}
