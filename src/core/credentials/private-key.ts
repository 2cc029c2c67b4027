import { createPrivateKey, generateKeyPairSync, type KeyObject } from 'node:crypto';

const ENCODINGS: Record<string, 'pkcs8' | 'pkcs1' | 'sec1' | undefined> = {
  'PRIVATE KEY': 'pkcs8',
  'RSA PRIVATE KEY': 'pkcs1',
  'EC PRIVATE KEY': 'sec1',
};
const BREAK = /(?:\\[nr]|\s)+/g;

/**
 * Libraries parse a key as soon as they start, so its placeholder has to be a key. This gives a function that makes the
 * body of a new one, of the type and size of `body` and laid out like it. Undefined where Node cannot read the key.
 */
export function keyOfSameType(label: string, body: string): (() => string) | undefined {
  const type = ENCODINGS[label];
  const generate = type && generatorFor(Buffer.from(body.replace(BREAK, ''), 'base64'), type);
  if (!type || !generate) return undefined;
  return () => laidOutLike(body, generate().export({ format: 'der', type }).toString('base64'));
}

function generatorFor(key: Buffer, type: 'pkcs8' | 'pkcs1' | 'sec1'): (() => KeyObject) | undefined {
  try {
    const { asymmetricKeyType, asymmetricKeyDetails } = createPrivateKey({ key, format: 'der', type });
    const { modulusLength = 2048, namedCurve = '' } = asymmetricKeyDetails ?? {};
    if (asymmetricKeyType === 'rsa') return () => generateKeyPairSync('rsa', { modulusLength }).privateKey;
    if (asymmetricKeyType === 'ec') return () => generateKeyPairSync('ec', { namedCurve }).privateKey;
    return asymmetricKeyType === 'ed25519' ? () => generateKeyPairSync('ed25519').privateKey : undefined;
  } catch {
    return undefined;
  }
}

function laidOutLike(body: string, base64: string): string {
  const [first, ...others] = body.match(BREAK) ?? [];
  const lines = first ? (base64.match(/.{1,64}/g) ?? []) : [base64];
  return `${first ?? ''}${lines.join(first)}${others.at(-1) ?? ''}`;
}
