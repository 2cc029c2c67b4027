import assert from 'node:assert/strict';
import { mountSmallDisk } from '../support/disks';
import { missing, needSandbox } from '../support/tools';
import { COMMANDS, Life } from './life';

const SEEDS = 24;

describe('a crash, or a full disk', () => {
  let disk, steps;
  const struck = [];

  before(async function () {
    needSandbox(this);
    if (process.getuid() !== 0) missing(this, 'Root, to mount a small disk,');
    disk = mountSmallDisk();
    steps = await new Life(disk).live(0);
  });
  after(() => disk?.unmount());

  for (let seed = 0; seed < SEEDS; seed += COMMANDS.length) {
    it(`breaks no promise, with the seeds ${seed} to ${seed + COMMANDS.length - 1}`, async () => {
      const life = new Life(disk, steps);
      await life.live(seed);
      struck.push(...life.struck);
    });
  }

  it('did happen, in each way', () => {
    const ways = new Set(struck.map(({ action, role }) => `${action} ${role}`));
    assert.deepEqual([...ways].sort(), [
      'fill cli',
      'fill supervisor',
      'kill agent',
      'kill cli',
      'kill supervisor',
    ]);
  });
});
