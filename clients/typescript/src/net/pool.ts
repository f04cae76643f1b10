// Connections to one replica, which are direct or lead through a proxy.

import http from "node:http";
import https from "node:https";
import { isIP } from "node:net";
import type { Duplex } from "node:stream";
import tls from "node:tls";

import { realClock } from "../clock.js";
import { UnsentError } from "../errors.js";
import type { Certificates } from "../settings.js";
import { isOutOfDescriptors, MAX_IDLE } from "./descriptors.js";
import { hostOf, portOf, proxyHeaders } from "./proxy.js";

/** How to reach one replica. */
export interface Way {
  readonly replica: URL;
  readonly proxy: URL | undefined;
  readonly certificates: Certificates | undefined;
}

export interface Message {
  readonly method: string;
  readonly path: string;
  readonly headers: Record<string, string>;
  readonly signal: AbortSignal;
}

export class Pool {
  readonly #way: Way;
  readonly #agent: http.Agent;
  #redialed = -Infinity;

  /** A connection is closed when it has been idle for so many seconds. With 0, that is left to the replica. */
  constructor(way: Way, idleSeconds: number) {
    const options = { keepAlive: true, maxFreeSockets: MAX_IDLE, timeout: idleSeconds * 1000 };
    const { replica, proxy, certificates } = way;
    this.#way = way;
    if (proxy && replica.protocol === "https:") this.#agent = new TunnelAgent(way, proxy, options);
    else if ((proxy ?? replica).protocol === "https:") this.#agent = new https.Agent({ ...options, ...certificates });
    else this.#agent = new http.Agent(options);
  }

  hasIdle(): boolean {
    return this.#idle().length > 0;
  }

  /** Closes the idle connections, once for all the requests that were under way together. */
  redial(sent: number): void {
    if (sent < this.#redialed) return;
    this.#redialed = realClock.now();
    for (const socket of this.#idle()) socket.destroy();
  }

  open({ signal, ...message }: Message): http.ClientRequest {
    const { replica, proxy } = this.#way;
    const headers = { ...message.headers, Host: replica.host };
    if (proxy && replica.protocol === "http:") {
      const path = replica.origin + message.path;
      return request(proxy, { ...message, path, headers: { ...headers, ...proxyHeaders(proxy) }, agent: this.#agent });
    }
    const options: TunnelOptions = { ...message, headers, agent: this.#agent, tunnelSignal: signal };
    return request(replica, options);
  }

  #idle(): Duplex[] {
    return Object.values(this.#agent.freeSockets).flatMap((sockets) => sockets ?? []).filter((socket) => !socket.destroyed);
  }
}

function request(server: URL, options: https.RequestOptions): http.ClientRequest {
  const client = server.protocol === "https:" ? https : http;
  return client.request({ ...options, host: hostOf(server), port: portOf(server), servername: serverName(server) });
}

/** Node would take the name from the Host header, which is not a proxy's. TLS has no name for an address. */
function serverName(server: URL): string {
  return isIP(hostOf(server)) ? "" : server.hostname;
}

/** Node passes a request's options on to `createConnection`, but not its signal. */
interface TunnelOptions extends https.RequestOptions {
  tunnelSignal?: AbortSignal;
}

/** Speaks TLS with the replica inside a CONNECT request, so that the proxy sees no key. */
class TunnelAgent extends https.Agent {
  readonly #way: Way;
  readonly #proxy: URL;

  constructor(way: Way, proxy: URL, options: https.AgentOptions) {
    super(options);
    this.#way = way;
    this.#proxy = proxy;
  }

  override createConnection({ tunnelSignal: signal }: TunnelOptions, done: (error: Error | null, socket?: Duplex) => void): undefined {
    const { replica, certificates } = this.#way;
    const path = `${replica.hostname}:${portOf(replica)}`;
    const headers = { Host: path, Connection: "keep-alive", ...proxyHeaders(this.#proxy) };
    const tunnel = request(this.#proxy, { ...certificates, method: "CONNECT", path, headers, agent: false, signal });
    const fail = (cause: string): void => done(new UnsentError(`${replica.origin}: the proxy ${this.#proxy.host} failed: ${cause}`));
    tunnel.on("error", (error: NodeJS.ErrnoException) => (isOutOfDescriptors(error) ? done(error) : fail(error.message || String(error.code))));
    tunnel.on("connect", ({ statusCode }, socket) => {
      if (statusCode === 200) {
        done(null, tls.connect({ ...certificates, socket, host: hostOf(replica), servername: serverName(replica) }));
      } else {
        socket.destroy();
        fail(`it answered CONNECT with HTTP ${String(statusCode)}`);
      }
    });
    tunnel.end();
  }
}
