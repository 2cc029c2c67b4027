import { randomInt } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { Http2Server, ServerHttp2Session, ServerHttp2Stream } from 'node:http2';
import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import { allowedHosts } from '../config/approval';
import type { Boundary } from '../config/schema';
import type { Repository } from '../git/repository';
import type { Launcher } from '../launcher/launcher';
import { modelHosts } from '../launcher/providers';
import { bundledFile } from '../process/host';
import { hostsIn, loopbackPort, matches, type Endpoint } from './hosts';
import { startProxy, type Permission } from './proxy';
import { defaultRegistries, registrySettings } from './registries';
import { splice } from './splice';

/** A sandbox's one way out: a proxy that knows the allowed hosts, and the listed ports of this machine. */
export interface Gateway {
  /** The proxy's port on this machine. The proxy starts when this is first asked. */
  proxyPort(): Promise<number>;
  /** Arguments that make Node the bridge. It says "ready" on stderr. */
  bridgeArgs: string[];
  /** Serves the bridge whose stdin and stdout are `link`. */
  serve(link: Duplex): void;
  /** Variables that send programs beside a bridge through the proxy, but for `neighbours`. */
  proxyVariables(neighbours?: string[]): Record<string, string>;
  registries: Record<string, string>;
  close(): Promise<void>;
}

export interface GatewayRequest {
  repository: Repository;
  boundary: Boundary;
  launcher?: Launcher;
  onRefused(host: string): Promise<void>;
}

/** For each port in the sandbox, the port on this machine that it leads to. */
type Routes = Map<number, () => Promise<number>>;

export async function openGateway(request: GatewayRequest): Promise<Gateway> {
  const { boundary, launcher } = request;
  const [registries, bridge] = await Promise.all([
    registrySettings(),
    readFile(bundledFile('bridge.js'), 'utf8'),
  ]);
  const named = [
    ...(launcher ? await modelHosts(launcher) : []),
    ...boundary.hostPorts.flatMap((port) => [`localhost:${port}`, `127.0.0.1:${port}`]),
    ...(boundary.network === 'none' ? [] : hostsIn(Object.values(registries).join(' '))),
    ...(Array.isArray(boundary.network) ? boundary.network : []),
  ];
  // Proxy and server are made on first use, so that they load while the command starts, and not before it.
  let proxy: ReturnType<typeof startProxy> | undefined;
  let server: Http2Server | undefined;
  const proxyPort = async () => {
    proxy ??= startProxy({
      permission: (endpoint) => permission(request, named, endpoint),
      refuse: (endpoint) => refuse(request, endpoint),
    });
    return (await proxy).port;
  };
  // Above the ports that the kernel hands out. Two bridges in one container need different ones.
  const innerPort = randomInt(61000, 65000);
  const routes: Routes = new Map([
    ...named.flatMap(loopbackPort).map((port) => [port, () => Promise.resolve(port)] as const),
    [innerPort, proxyPort],
  ]);
  return {
    proxyPort,
    bridgeArgs: ['-e', bridge, ...[...routes.keys()].map(String)],
    serve: (link) =>
      (server ??= bridgeServer(routes)).emit(
        'connection',
        link.on('error', () => link.destroy()),
      ),
    proxyVariables: (neighbours = []) => proxyVariables(innerPort, neighbours),
    registries,
    close: async () => (await proxy)?.close(true),
  };
}

async function permission(
  { repository, boundary }: GatewayRequest,
  named: string[],
  endpoint: Endpoint,
): Promise<Permission> {
  // Read each time, so that Allow takes effect in a task that is running.
  const patterns = boundary.network === 'none' ? named : [...named, ...(await allowedHosts(repository))];
  const matching = patterns.filter((pattern) => matches(pattern, endpoint));
  if (matching.some((pattern) => !pattern.startsWith('*'))) return 'named';
  if (matching.length > 0 || boundary.network === 'open') return 'many';
  const isRegistry =
    boundary.network !== 'none' && (await defaultRegistries()).some((it) => matches(it, endpoint));
  return isRegistry ? 'named' : 'refused';
}

async function refuse(request: GatewayRequest, { host, port }: Endpoint): Promise<string> {
  const pattern = `${host}:${port}`;
  if (!request.launcher?.agent.telemetryHosts?.includes(host)) await request.onRefused(pattern);
  return `Taskyard's sandbox does not allow ${pattern}. Only the user can allow it.\n`;
}

function bridgeServer(routes: Routes): Http2Server {
  return process
    .getBuiltinModule('node:http2')
    .createServer({ maxSessionMemory: 256 })
    .on('session', (session) => answerBridge(session, routes));
}

/** `/PORT` opens a connection, and `/drop/STREAM` says that its other end is gone. */
function answerBridge(session: ServerHttp2Session, routes: Routes): void {
  const open = new Map<string, ServerHttp2Stream>();
  session.on('stream', (stream, headers) => {
    const [, first, dropped = ''] = (headers[':path'] ?? '').split('/');
    const id = String(stream.id);
    open.set(
      id,
      stream.on('error', () => stream.destroy()).on('close', () => open.delete(id)),
    );
    open.get(dropped)?.destroy();
    const route = routes.get(Number(first));
    if (!route) return stream.close();
    route()
      .then((port) => forward(stream, port))
      .catch((error: unknown) => stream.destroy(error as Error));
  });
}

function forward(stream: ServerHttp2Stream, port: number): void {
  stream.respond();
  const socket = connect({ host: 'localhost', port, allowHalfOpen: true, noDelay: true });
  splice(socket, stream, () => stream.destroy());
}

export function proxyVariables(port: number, neighbours: string[]): Record<string, string> {
  const proxy = `http://127.0.0.1:${port}`;
  const direct = ['localhost', '127.0.0.1', '::1', ...neighbours].join(',');
  const variables = Object.entries({ HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: direct });
  const lowerCase = variables.map(([name, value]) => [name.toLowerCase(), value] as const);
  return { ...Object.fromEntries([...variables, ...lowerCase]), NODE_USE_ENV_PROXY: '1' };
}
