import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { RegistryProxy } from '../../../src/core/network/registry-proxy';

const TOKEN = 'made-up-token-0123456789';

describe('The proxy for private registries', () => {
  let registry, front, proxy;
  const seen = [];
  before(async () => {
    // Like a registry's page for setting up a client, it prints the login.
    registry = createServer(({ headers, url }, response) => {
      seen.push([url, headers.authorization]);
      response.writeHead(200, {
        'content-type': 'text/plain',
        'x-login': `${headers.authorization}`,
        'set-cookie': 'a=b',
      });
      response.end(`you sent ${headers.authorization}`);
    });
    await once(registry.listen(0, '127.0.0.1'), 'listening');
    const { port } = registry.address();
    proxy = new RegistryProxy([
      { url: `http://127.0.0.1:${port}/npm/own`, authorization: `Bearer ${TOKEN}` },
    ]);
    front = proxy.serverFor({ host: '127.0.0.1', port });
    await once(front.listen(0, '127.0.0.1'), 'listening');
  });
  after(async () => {
    await proxy.close();
    for (const server of [registry, front]) server.close().closeAllConnections();
  });

  async function ask(method, path) {
    const [response] = await once(
      request({ host: '127.0.0.1', port: front.address().port, method, path }).end(),
      'response',
    );
    return { headers: response.headers, body: await text(response), sent: seen.at(-1) };
  }

  const cases = [
    ['GET', '/npm/own/alpha', true],
    ['HEAD', '/npm/own/@scope%2falpha?write=false', true],
    ['PUT', '/npm/own/alpha', false],
    ['DELETE', '/npm/own/alpha', false],
    ['GET', '/npm/owner', false],
    ['GET', '/npm/own/../../api/user', false],
    ['GET', '/npm/own/%2e%2e/other', false],
    ['GET', '/npm/own/..%2fother', false],
    ['GET', '/npm/own/..;/other', false],
  ];
  for (const [method, path, isSent] of cases) {
    it(`${isSent ? 'adds' : 'does not add'} the token to ${method} ${path}`, async () => {
      assert.equal((await ask(method, path)).sent[1], isSent ? `Bearer ${TOKEN}` : undefined);
    });
  }

  it('lets neither the token nor a session come back', async () => {
    const { headers, body } = await ask('GET', '/npm/own/auth');
    assert.deepEqual(
      [body, headers['x-login'], headers['set-cookie']],
      ['you sent Bearer [redacted]', 'Bearer [redacted]', undefined],
    );
  });

  it('takes only the path from the client', async () => {
    assert.deepEqual((await ask('GET', 'http://elsewhere.test/npm/own/alpha')).sent, [
      '/npm/own/alpha',
      `Bearer ${TOKEN}`,
    ]);
  });
});
