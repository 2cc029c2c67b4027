import { isHarmless, KNOWN_KEY } from '../credentials/values';
import { lint } from './secretlint';

const URL_PASSWORD = /^[\w+:]+:\/\/[^/:@]*:([^@]*)@/;
const SAMPLE = /example|(.)\1{9}/i;

/** The parts of a file's text that have the format of a known kind of key, whoever's it is. */
export async function keysIn(file: string, text: string): Promise<string[]> {
  const found = [...(await lint(file, text)), ...(text.match(KNOWN_KEY) ?? [])];
  return [...new Set(found)].filter((key) => !isSample(key));
}

function isSample(key: string): boolean {
  const value = URL_PASSWORD.exec(key)?.[1] ?? key;
  // The base64 of a real private key can hold any word, and long runs of one letter.
  return !key.includes('PRIVATE KEY') && (isHarmless(value) || SAMPLE.test(value));
}
