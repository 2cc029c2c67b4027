import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import path from 'node:path';
import { pipeline } from 'node:stream';
import { createGzip, gzipSync } from 'node:zlib';
import { endless } from './caps';

/**
 * A web site and a forge on loopback. As the world's proxy, it also stands in for every other host. Each path
 * that ends in `/lib` or `/lib.git` is a repository of two commits, served by git itself.
 */
export async function startWeb(world) {
  const git = (...args) => world.git('-C', path.join(world.dir, 'forge/lib'), ...args);
  world.write('../forge/lib/README', 'old\n');
  git('init', '-q');
  git('add', '.');
  git('commit', '-qm', 'One');
  world.write('../forge/lib/README', 'the library\n');
  fs.symlinkSync('../../outside', path.join(world.dir, 'forge/lib/link'));
  git('add', '.');
  git('commit', '-qm', 'Two');

  const requests: { url: string; login?: string }[] = [];
  const answer = (request, response) => {
    const url = new URL(request.url, `http://${request.headers.host}`);
    const login = request.headers.authorization && atob(request.headers.authorization.slice(6));
    requests.push({ url: url.host + url.pathname, login });
    respond(world, url, login, request, response);
  };
  const server = http.createServer(answer).unref();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${server.address().port}`;
  for (const name of ['HTTP_PROXY', 'HTTPS_PROXY', 'http_proxy']) world.env[name] = `http://${host}`;

  /** Answers HTTPS for `name` too, with a certificate that the world trusts. */
  function secure(name) {
    const [key, cert] = ['key', 'cert'].map((file) => path.join(world.dir, file));
    const flags = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name} -addext subjectAltName=DNS:${name}`;
    execFileSync('openssl', [...flags.split(' '), '-keyout', key, '-out', cert], { stdio: 'pipe' });
    const inner = https.createServer({ key: world.read(key), cert: world.read(cert) }, answer);
    server.on('connect', (_request, socket) => {
      socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
      inner.emit('connection', socket);
    });
    Object.assign(world.env, { NODE_EXTRA_CA_CERTS: cert, GIT_SSL_CAINFO: cert });
  }
  return { host, port: server.address().port, requests, secure, git };
}

function respond(world, url, login, request, response) {
  const [, first, ...rest] = url.pathname.split('/');
  const inRepository = /\/lib(?:\.git)?(\/(?:info\/refs|git-upload-pack))$/.exec(url.pathname)?.[1];
  if (first === 'to') response.writeHead(302, { location: `http://${rest.join('/')}${url.search}` }).end();
  else if (first === 'loop') response.writeHead(302, { location: '/loop' }).end();
  else if (first === 'status') response.writeHead(Number(rest[0])).end('An error page');
  else if (first === 'stall') response.writeHead(200).write('001e');
  else if (first === 'cut')
    response.writeHead(200, { 'content-length': 99 }).write('half', () => response.destroy());
  else if (first === 'packed')
    response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(Buffer.alloc(2 ** 21)));
  else if (first === 'endless') pipeline(endless(), response, () => {});
  else if (first === 'endless-packed')
    pipeline(endless(), createGzip(), response.writeHead(200, { 'content-encoding': 'gzip' }), () => {});
  else if (first === 'members' && !login)
    response.writeHead(401, { 'www-authenticate': 'Basic realm="x"' }).end();
  else if (inRepository) serveGit(world, inRepository, url, request, response);
  else if (url.pathname.endsWith('/info/refs')) response.writeHead(404).end();
  else response.end(`page ${url.host}${url.pathname}`);
}

function serveGit(world, file, url, request, response) {
  const env = {
    ...world.env,
    PATH: '/usr/bin:/bin',
    GIT_PROJECT_ROOT: path.join(world.dir, 'forge'),
    GIT_HTTP_EXPORT_ALL: '1',
    GIT_PROTOCOL: request.headers['git-protocol'],
    PATH_INFO: `/lib/.git${file}`,
    QUERY_STRING: url.search.slice(1),
    REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.headers['content-type'],
  };
  const backend = spawn('git', ['http-backend'], { env, stdio: ['pipe', 'pipe', 'ignore'] });
  request.pipe(backend.stdin.on('error', () => {}));
  backend.stdout.toArray().then((chunks) => {
    const output = Buffer.concat(chunks);
    const end = output.indexOf('\r\n\r\n');
    response.writeHead(200, output.toString('latin1', 0, end).split(/: |\r\n/)).end(output.subarray(end + 4));
  });
}
