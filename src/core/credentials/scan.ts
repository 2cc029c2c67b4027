import { formatOf, type Format } from './names';
import { isCredentialByName, isHarmless, isPublicName, KNOWN_KEY, looksRandom } from './values';

// Files are searched, not parsed: no parser gives positions for all these syntaxes, and a key in a comment counts too.

/** A credential, which stands at `start` in its file's text. */
export interface Found {
  name?: string;
  value: string;
  start: number;
  kind?: 'pem' | 'binary';
}

export interface Scanned {
  text: string;
  /** Gives the file's bytes back from `text`. */
  encoding: 'utf8' | 'utf16le' | 'latin1';
  found: Found[];
}

interface Setting extends Found {
  name: string;
  isQuoted: boolean;
}

const PEM = /-----BEGIN ([A-Z\d ]+)-----(.*?)-----END \1-----/dgs;
const PUTTY_KEY = /^Private-Lines: \d+\s+([^:]*?)\s+Private-MAC/dgm;
const URL_USER =
  /:\/\/(?<user>[^\s/:@"'<>]*)(?::(?<password>[^\s"'<>]*?))?@(?<host>[^\s/:@"'<>,;]+)(?![^\s/,;"']*@)/dg;
const LOCAL_HOST = /^([^.]+|127\.[\d.]+|0\.0\.0\.0|.*\.(localhost|internal))$/;
const NAME =
  /(?<![\w.-])(?<name>[\w.-]{1,200})["']?\]?[ \t]*(?:=>|:=|=|:(?!\/\/)|(?<=define\(\s*["']\w+["']\s*),|(?<=^#define \w+ +)|(?<=_auth\w*" +))[ \t]*/gm;
const QUOTED = /"((?:[^"\\]|\\.)*)"|'([^']*)'|`([^`]*)`/sy;
const XML_SETTING = [
  /\b(?:key|name)="(?<name>[^"]+)"\s+value="(?<value>[^"]*)"/dgi,
  /<(?<name>[\w.-]+)>(?<value>[^<>\n]+)<\//dg,
  /<key>(?<name>[^<]+)<\/key>\s*<string>(?<value>[^<]+)</dg,
];
/** Where the name of a credential is that of a host. */
const BY_POSITION: [file: RegExp, value: RegExp][] = [
  [
    /\.bundle\/config/i,
    /^\uFEFF?(?<name>BUNDLE_(?!(?:MIRROR|BUILD|LOCAL|GEM)__)\w+__\w+(?::\S+)?): ["']?(?:[^\s:"']+:(?=[^\s"']))?(?<value>[^\s"']+)/dgm,
  ],
  [/auth\.json/i, /"(?<name>[\w-]+(?:\.[\w-]+)+(?::\d+)?|localhost(?::\d+)?)"\s*:\s*"(?<value>[^"]+)"/dg],
  [/\.htpasswd/i, /^(?<name>[^:\n]+):(?<value>\S+)/dgm],
  [/\.csv/i, /\bAKIA\w+,(?<value>[^\s,]+)/dg],
];
const PASSWORD_FIELD: Partial<Record<Format, RegExp>> = {
  netrc: /(?<!\S)(?<name>password|account)\s+"?(?<value>(?<=")[^"]+|\S+)/dg,
  pgpass: /^(?:(?:[^:\\\n]|\\.)*:){4}(?<value>[^\r\n]+)/dgm,
};

/** Finds the credentials in a file. `file` is its path, by which the format is known. */
export function scan(file: string, bytes: Buffer): Scanned {
  const format = formatOf(file) ?? 'settings';
  const { text, encoding } = decode(bytes);
  if (text.includes('\0')) {
    const whole = { value: bytes.toString('latin1'), start: 0, kind: 'binary' } as const;
    // A Keynote presentation is a .key too, and is a zip archive.
    const isKey = format === 'key' && !text.startsWith('PK');
    return { text: whole.value, encoding: 'latin1', found: isKey ? [whole] : [] };
  }
  return { text, encoding, found: findInText(file, format, text) };
}

function decode(bytes: Buffer): Pick<Scanned, 'text' | 'encoding'> {
  const isUtf8 = process.getBuiltinModule('node:buffer').isUtf8(bytes);
  const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf16le' : isUtf8 ? 'utf8' : 'latin1';
  return { text: bytes.toString(encoding), encoding };
}

function findInText(file: string, format: Format, text: string): Found[] {
  const settings = format === 'key' ? [] : settingsIn(text).filter((it) => it.isQuoted || format !== 'code');
  const blocks = [...text.matchAll(PEM)].map((it) => ({
    isPrivate: /PRIVATE|SECRET/.test(it[1] ?? ''),
    body: { value: it[2] ?? '', start: it.indices?.[2]?.[0] ?? 0, kind: 'pem' as const },
  }));
  const byName = [
    ...[...BY_POSITION.filter(([name]) => name.test(file)).map(([, it]) => it), PASSWORD_FIELD[format] ?? []]
      .flat()
      .flatMap((pattern) => matches(text, pattern)),
    ...urlPasswords(text),
    ...settings.filter(({ name, value }) => isCredentialByName(name, value)),
    ...bareWord(text, format),
  ];
  const found = withoutOverlaps([
    ...blocks.map(({ body }) => body),
    ...[...text.matchAll(PUTTY_KEY)].map((it) => ({ value: it[1] ?? '', start: it.indices?.[1]?.[0] ?? 0 })),
    ...byName.filter(({ value }) => !isHarmless(value) && (format !== 'sample' || looksRandom(value))),
    ...[...text.matchAll(KNOWN_KEY)].map((it) => ({ value: it[0], start: it.index })),
    ...settings.filter(({ name }) => !isPublicName(name)).flatMap(randomWords),
  ]);
  const isSecret = (it: Found) =>
    it.kind === 'pem'
      ? /[\w+/]{16}/.test(it.value) && blocks.some(({ body, isPrivate }) => body === it && isPrivate)
      : !isHarmless(it.value);
  return found.filter(isSecret).map(({ name, value, start, kind }) => ({
    name: settings.find((it) => it.start <= start && start < it.start + it.value.length)?.name ?? name,
    value,
    start,
    kind,
  }));
}

/** Also those inside the value of another, as in a connection string or a query. */
function settingsIn(text: string): Setting[] {
  const assigned = [...text.matchAll(NAME)].flatMap((match): Setting[] => {
    const [name, start] = [match.groups?.name ?? '', match.index + match[0].length];
    QUOTED.lastIndex = start;
    const quoted = QUOTED.exec(text);
    if (quoted) return [{ name, value: quoted[0].slice(1, -1), start: start + 1, isQuoted: true }];
    const before = text.slice(Math.max(0, match.index - 200), match.index);
    const startsLine = /(^|[\r\n])[\s#;-]*((export|set|setenv) +|\/\/\S*:)?$/.test(before);
    const end = startsLine ? /[ \t]+#|[ \t]*([\r\n]|$)/g : /[\s;&,"'<]|$/g;
    end.lastIndex = start;
    const value = text.slice(start, end.exec(text)?.index);
    return /^([{[(]|[|>][+-]?$|$)/.test(value) ? [] : [{ name, value, start, isQuoted: false }];
  });
  const tagged = XML_SETTING.flatMap((pattern) => matches(text, pattern));
  // In XML, `key="Username"` is the name of a setting.
  const own = /^\s*</.test(text) ? assigned.filter(({ name }) => !/^(key|value)$/i.test(name)) : assigned;
  return [...tagged.map((it) => ({ ...it, name: it.name ?? '', isQuoted: true })), ...own];
}

function matches(text: string, pattern: RegExp): Found[] {
  return [...text.matchAll(pattern)].map(({ groups, indices }) => ({
    name: groups?.name,
    value: groups?.value ?? '',
    start: indices?.groups?.value?.[0] ?? 0,
  }));
}

/** The password of each address, or its user where that is a token. */
export function urlPasswords(text: string): Found[] {
  return [...text.matchAll(URL_USER)].flatMap(({ groups = {}, indices }) => {
    const { user = '', password = '', host = '' } = groups;
    const at = (group: string) => indices?.groups?.[group]?.[0] ?? 0;
    const isPort = /^\d+\//.test(password);
    const isLocalDefault = password === user && LOCAL_HOST.test(host);
    return [
      ...(looksRandom(user) ? [{ value: user, start: at('user') }] : []),
      ...(password && !isPort && !isLocalDefault ? [{ value: password, start: at('password') }] : []),
    ];
  });
}

function bareWord(text: string, format: Format): Found[] {
  const word = /^\s*([^\s=]{4,}={0,2})\s*$/.exec(text)?.[1] ?? '';
  const isWord = format !== 'code' && word !== '' && !/^[{[<#]|:\/\//.test(word) && !/^\w+=$/.test(word);
  return isWord || looksRandom(word) ? [{ value: word, start: text.indexOf(word) }] : [];
}

function randomWords({ name, value, start }: Setting): Found[] {
  // Of an address, only the path and the query can hold a key, as those of a webhook do.
  const origin = /^\S*?:\/\/[^/]*/.exec(value)?.[0];
  const isPath = origin !== undefined || /^(\.{0,2}|~)\/[a-z]+\//i.test(value);
  const words = [...value.matchAll(isPath ? /[\w-]{20,}/g : /[\w+/-]{20,}={0,2}/g)];
  return words
    .filter((it) => looksRandom(it[0]) && it.index >= (origin?.length ?? (isPath ? value.length : 0)))
    .map((it) => ({ name, value: it[0], start: start + it.index }));
}

/** Keeps the earlier in the list of two that overlap, and sorts the rest by position. */
function withoutOverlaps(candidates: Found[]): Found[] {
  const kept: Found[] = [];
  const end = ({ start, value }: Found) => start + value.length;
  for (const one of candidates)
    if (!kept.some((other) => one.start < end(other) && other.start < end(one))) kept.push(one);
  return kept.sort((one, other) => one.start - other.start);
}
