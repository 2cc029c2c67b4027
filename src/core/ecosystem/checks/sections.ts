import type { DefiningParts } from './rules';

/** For a TOML or INI file that also lists dependencies: only the sections that match `pattern` define checks. */
export function definingSections(files: RegExp, pattern: RegExp): DefiningParts {
  const read = (text: string) => text.split(/^(?=\[)/m).filter((section) => pattern.test(section));
  return {
    files,
    read: (text) => ({
      'the test or lint settings': read(text)
        .map((it) => it.trim())
        .join('\n'),
    }),
  };
}

/** For a build file: only what matches `pattern`, which must be global, defines checks. */
export function definingMatches(files: RegExp, pattern: RegExp): DefiningParts {
  const read = (text: string) => (text.match(pattern) ?? []).join('\n').replace(/\s+/g, ' ');
  return { files, read: (text) => ({ 'the test or lint settings': read(text) }) };
}
