import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { missing, needSandbox } from '../support/tools';
import { SOLVE, useWorlds } from '../support/world';

const MB = 1024 * 1024;

describe('Remove on a full disk', () => {
  const mounted: string[] = [];
  afterEach(() => {
    for (const folder of mounted.splice(0)) execFileSync('umount', ['--lazy', folder]);
  });
  const makeWorld = useWorlds();
  before(function () {
    needSandbox(this);
    if (process.getuid() !== 0) missing(this, 'Root, to mount a small disk,');
  });

  /** Puts a small disk under `folder`, with what that held. */
  function mountAt(folder) {
    execFileSync('cp', ['-a', folder, `${folder}.before`]);
    execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=160m,mode=755', 'small', folder]);
    mounted.push(folder);
    execFileSync('cp', ['-a', `${folder}.before/.`, folder]);
    const free = () => fs.statfsSync(folder).bavail * fs.statfsSync(folder).bsize;
    const fill = () => {
      spawnSync('sh', ['-c', 'cat /dev/zero >> "$0"', `${folder}/.env-filler`]);
      assert.equal(free(), 0);
    };
    return { free, fill, clear: () => fs.rmSync(`${folder}/.env-filler`) };
  }

  it('frees the space of the workspace, and keeps the work that was not collected', async () => {
    const world = makeWorld();
    const disk = mountAt(world.home);
    const bare = await world.ready('bare', SOLVE);
    world.write('ignored/packages', randomBytes(16 * MB));
    world.write('ignored/wanted', 'wanted\n');
    const task = await world.ready('fix', `${SOLVE}; git add -f ignored/wanted`);
    // More than the reserve makes room for.
    const edit = randomBytes(3 * MB).toString('hex');
    world.write(`${task.workspace}/by-hand.txt`, edit);
    world.write(`${bare.workspace}/by-hand.txt`, 'small\n');

    disk.fill();
    await world.ok('remove', 'fix');
    assert.ok(disk.free() > 20 * MB, `${disk.free()} bytes are free`);
    assert.equal(world.has(task.workspace), false);
    disk.clear();
    const { workspace } = await world.ok('restore', 'fix');
    assert.ok(world.read(`${workspace}/by-hand.txt`) === edit);
    assert.equal(world.git('show', 'fix:ignored/wanted'), 'wanted');

    disk.fill();
    await world.ok('remove', 'bare');
    assert.equal(world.has(bare.workspace), false);
    const id = path.basename(path.dirname(world.recordFile(bare)));
    assert.equal(world.git('show', `refs/taskyard/${id}:by-hand.txt`), 'small');
  });

  it("keeps the workspace for Restore only where the repository's disk has no room for its work", async () => {
    const world = makeWorld();
    const disks = [mountAt(world.repo), mountAt(world.home)];
    world.write('ignored/packages', randomBytes(8 * MB));
    const [collected, edited] = [await world.ready('collected', SOLVE), await world.ready('edited', SOLVE)];
    world.write(`${edited.workspace}/by-hand.txt`, 'mine\n');

    for (const disk of disks) disk.fill();
    await world.ok('remove', 'edited');
    assert.deepEqual(
      [world.has(edited.workspace), world.has(`${edited.workspace}/ignored/packages`)],
      [true, false],
    );
    disks[0].fill();
    await world.ok('remove', 'collected');
    assert.equal(world.has(collected.workspace), false);
    assert.deepEqual((await world.ok('list')).tasks, []);

    for (const disk of disks) disk.clear();
    const { workspace } = await world.ok('restore', 'edited');
    assert.equal(world.git('show', 'edited:by-hand.txt'), 'mine');
    assert.ok(world.has(`${workspace}/ignored/packages`));
  });
});
