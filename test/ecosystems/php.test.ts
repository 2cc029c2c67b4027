import assert from 'node:assert/strict';
import { script } from '../support/world';
import { COMPOSER } from './projects/php';
import { describeProject, passes } from './support/suite';

describeProject(COMPOSER, (current) => {
  it('is red where the lock file no longer matches composer.json', async () => {
    const world = current();
    world.configure({ checks: undefined, repairs: 0 });
    const prompt = script('composer remove --no-update example/alpha');
    const { result } = await world.refused(4, 'unverified', 'new', 'stale', '--prompt', prompt, '--wait');
    assert.match(JSON.stringify(result.checks.after), /lock file is not up to date/);
  });

  it('finds a new class of a class map, which only an install lists', async () => {
    const world = current();
    const manifest = { ...JSON.parse(world.read('composer.json')), autoload: { classmap: ['src/'] } };
    world.commit({ 'composer.json': JSON.stringify(manifest) });
    await world.byHand('composer install --no-interaction');
    await passes(
      world,
      'class',
      `echo '<?php\nclass Added {}' > src/Added.php`,
      `sed -i '2a new Added();' tests/words.php`,
    );
  });
});
