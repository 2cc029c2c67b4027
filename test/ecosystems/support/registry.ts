import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { tmpdir } from 'node:os';
import path from 'node:path';

export type Files = Record<string, string | Buffer>;

/** What every registry offers. Each package exports its name and version as one string, such as "alpha 1.0.0". */
export const PACKAGES = { alpha: ['1.0.0', '1.1.0'], beta: ['1.0.0'] };
export const RELEASES = Object.entries(PACKAGES).flatMap(([name, versions]) =>
  versions.map((version) => ({ name, version, word: `${name} ${version}` })),
);

const ARCHIVE = /\.(tgz|whl|zip|crate|jar|nupkg|gem)$/;
const REMOTE_HOST = 'packages.example.test';

export interface Registry {
  /** With no slash at the end. */
  url: string;
  /** The user's HTTPS proxy, which is the only way to a remote registry. */
  proxy?: string;
  /** The authority that signed a remote registry's certificate, as PEM. */
  authority?: string;
  token?: string;
  requests: { path: string; status: number }[];
  /** The file names of the packages that were downloaded. */
  downloads(): string[];
  close(): void;
}

/**
 * Serves the files that `publish` gives, by their paths. With a `token`, it wants that bare, as a bearer token or
 * as a password. A remote one has a host name and a certificate, as a company's would, but listens on loopback too.
 */
export async function startRegistry(
  publish: (registry: Registry) => Files,
  { token = undefined, isRemote = false } = {},
): Promise<Registry> {
  const requests = [];
  const answer = (request, response) => {
    const file = decodeURIComponent(new URL(request.url, 'http://registry').pathname);
    const status = token && secretOf(request) !== token ? 401 : file in served ? 200 : 404;
    requests.push({ path: file, status });
    if (status === 200) response.writeHead(200, headersFor(file, served[file])).end(served[file]);
    else response.writeHead(status, status === 401 ? { 'www-authenticate': 'Basic realm="x"' } : {}).end();
  };
  const server = http.createServer(answer).unref();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = `http://127.0.0.1:${server.address().port}`;
  const registry = {
    url: address,
    ...(isRemote && { url: `https://${REMOTE_HOST}`, proxy: address, authority: tunnel(server, answer) }),
    token,
    requests,
    downloads: () =>
      requests.flatMap((it) => (it.status === 200 && ARCHIVE.test(it.path) ? it.path.slice(1) : [])),
    close: () => void server.close().closeAllConnections(),
  };
  const served = publish(registry);
  return registry;
}

function secretOf({ headers: { authorization = '' } }) {
  const [scheme, value = scheme] = authorization.split(' ');
  return scheme === 'Basic' ? Buffer.from(value, 'base64').toString().split(':')[1] : value;
}

function headersFor(file, content) {
  const headers = { 'content-length': Buffer.byteLength(content) };
  // pip keeps a download only if it is told that it may.
  if (ARCHIVE.test(file))
    return { ...headers, 'content-type': 'application/octet-stream', 'cache-control': 'max-age=31536000' };
  const type = /^<!DOCTYPE/.test(content)
    ? 'text/html'
    : /^\{/.test(content)
      ? 'application/json'
      : 'text/plain';
  return { ...headers, 'content-type': type };
}

/** Makes `server` a proxy that reaches the remote registry and nothing else. Gives the certificate's authority. */
function tunnel(server, answer) {
  const { key, cert, authority } = inFolder({}, (folder) => {
    const issue = (name, flags) => {
      const common = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key -out ${name}.pem`;
      execFileSync('openssl', `${common} ${flags}`.split(' '), { cwd: folder, stdio: 'pipe' });
    };
    issue('ca', '-subj /CN=Example -addext keyUsage=keyCertSign');
    const extensions = `-addext subjectAltName=DNS:${REMOTE_HOST} -addext basicConstraints=CA:FALSE`;
    issue('host', `-subj /CN=${REMOTE_HOST} -CA ca.pem -CAkey ca.key ${extensions}`);
    const read = (name) => fs.readFileSync(path.join(folder, name), 'utf8');
    return { key: read('host.key'), cert: read('host.pem'), authority: read('ca.pem') };
  });
  const inner = https.createServer({ key, cert }, answer);
  server.on('connect', (request, socket) => {
    socket.on('error', () => {});
    if (request.url !== `${REMOTE_HOST}:443`) return socket.end('HTTP/1.1 502 Bad Gateway\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    inner.emit('connection', socket);
  });
  return authority;
}

export function tarball(files: Files): Buffer {
  return inFolder(files, (cwd) => execFileSync('tar', ['-czf', '-', ...Object.keys(files)], { cwd }));
}

export function zip(files: Files): Buffer {
  return inFolder(files, (cwd) => {
    execFileSync('zip', ['-q', '-1', '-X', '.archive.zip', '-@'], {
      cwd,
      input: Object.keys(files).join('\n'),
    });
    return fs.readFileSync(path.join(cwd, '.archive.zip'));
  });
}

export function digest(algorithm, content, encoding: 'hex' | 'base64' | 'base64url' = 'hex') {
  return createHash(algorithm).update(content).digest(encoding);
}

/** Calls `use` with a temporary folder that holds `files`, all executable. */
export function inFolder<T>(files: Files, use: (folder: string) => T): T {
  const folder = fs.mkdtempSync(path.join(tmpdir(), 'taskyard-test-'));
  try {
    for (const [file, content] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(path.join(folder, file)), { recursive: true });
      fs.writeFileSync(path.join(folder, file), content, { mode: 0o755 });
    }
    return use(folder);
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}
