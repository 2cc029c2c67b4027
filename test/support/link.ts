import { once } from 'node:events';
import { createServer } from 'node:net';

/** A loopback port that stands for the network between two machines. `serve` gets each connection. */
export class Link {
  port = 0;
  /** The bytes that have gone to the far end. */
  sent = 0;
  private isUp = true;
  private readonly sockets = new Set<import('node:net').Socket>();
  private server;

  async open(serve, makeServer = createServer) {
    this.server = makeServer((socket) => {
      socket.on('error', () => {});
      if (!this.isUp) return socket.once('data', () => socket.destroy());
      this.sockets.add(socket.on('close', () => this.sockets.delete(socket)));
      serve(socket);
      socket.on('data', (chunk) => (this.sent += chunk.length));
    });
    await once(this.server.listen(0, '127.0.0.1').unref(), 'listening');
    this.port = this.server.address().port;
    return this;
  }

  /** With `isSilent`, open connections just hear nothing more, as when a laptop sleeps. */
  cut({ isSilent = false } = {}) {
    this.isUp = false;
    for (const socket of this.sockets) {
      if (isSilent) socket.cork();
      else socket.destroy();
    }
  }

  mend() {
    this.isUp = true;
  }

  close() {
    this.cut();
    this.server.close();
  }
}

export async function freePorts(count) {
  const links = await Promise.all(Array.from({ length: count }, () => new Link().open(() => {})));
  for (const link of links) link.close();
  return links.map(({ port }) => port);
}
