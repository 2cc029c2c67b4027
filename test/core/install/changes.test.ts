import assert from 'node:assert/strict';
import { differences } from '../../../src/core/install/changes';

const listing = (text) =>
  new Map(
    text
      .split(' ')
      .filter(Boolean)
      .map((it) => `./${it}`.split('=')),
  );

describe('What an install changed', () => {
  const cases = [
    ['nothing', 'm=1 m/a=2', 'm=1 m/a=2', '', [], []],
    ['a new package', 'm=1', 'm=1 m/a=2 m/a/f=3', '', [], ['m/a', 'm/a/f']],
    ['a removed package', 'm=1 m/a=2 m/a/f=3', 'm=1', '', ['m/a'], []],
    ['a file written in place', 'm=1 m/f=2', 'm=1 m/f=2', 'm/f=2', [], ['m/f']],
    ['a file moved over another', 'm=1 m/f=2 m/g=3', 'm=1 m/f=3', '', ['m/f', 'm/g'], ['m/f']],
    [
      'a new folder around old files',
      'm=1 m/a=2 m/a/f=3',
      'm=1 m/a=4 m/a/f=3',
      '',
      ['m/a'],
      ['m/a', 'm/a/f'],
    ],
  ] as const;
  for (const [name, before, after, touched, removed, written] of cases) {
    it(`is right for ${name}`, () => {
      const paths = (files) => files.map((it) => `./${it}`);
      assert.deepEqual(differences(listing(before), listing(after), listing(touched)), {
        removed: paths(removed),
        written: paths(written),
      });
    });
  }
});
