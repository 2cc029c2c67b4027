import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { ROOT } from './world';

/** Hands a world over to a user who is not root, and who may not be able to read this checkout. Only root can. */
export function asOtherUser(world) {
  fs.cpSync(path.join(ROOT, 'dist'), world.path('../dist'), {
    recursive: true,
    filter: (it) => !it.endsWith('.map'),
  });
  fs.rmSync(world.path('../bin/node'));
  fs.copyFileSync(process.execPath, world.path('../bin/node'));
  world.cli = [world.path('../bin/node'), world.path('../dist/cli.js')];
  execFileSync('chown', ['-hR', '33:33', world.dir]);
  world.user = { uid: 33, gid: 33 };
}
