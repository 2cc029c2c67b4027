import { lintSource } from '@secretlint/core';
import { rules } from '@secretlint/secretlint-rule-preset-recommend';

// A bundle of its own, which loads when it is first used.

/** That rule obeys "secretlint-disable" comments, which an agent can write. */
const config = {
  rules: rules
    .filter(({ meta }) => meta.id !== '@secretlint/secretlint-rule-filter-comments')
    .map((rule) => ({ id: rule.meta.id, rule })),
};

/** The parts of `content` that secretlint's recommended rules report. Some rules go by the name `filePath`. */
export async function lint(filePath: string, content: string): Promise<string[]> {
  // With no extension, as the rule for .p12 would read that path from the disk.
  const source = { filePath, content, contentType: 'text' as const };
  const { messages } = await lintSource({ source, options: { config } });
  return messages.map(({ range, data }) => {
    // The range of an AWS key starts at the variable's name, and so ends too early.
    const key = data && 'KEY' in data ? data.KEY : undefined;
    return typeof key === 'string' && content.includes(key) ? key : content.slice(...range);
  });
}
