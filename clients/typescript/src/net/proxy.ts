// Which proxy, if any, leads to a replica. The rules are those of Go's net/http, so that all the
// clients on one host take the same way.

import { BlockList, isIP } from "node:net";
import { unescape } from "node:querystring";
import { domainToASCII } from "node:url";

import { InvalidError } from "../errors.js";
import type { Environment } from "../settings.js";

const NEVER_BY_PROXY = ["127.0.0.0/8", "::1"];

export function proxyFor(replica: URL, environment: Environment): URL | undefined {
  const variable = (name: string): string => (environment[name] || environment[name.toLowerCase()] || "").trim();
  const name = replica.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const host = hostOf(replica);
  const exceptions = [...NEVER_BY_PROXY, ...variable("NO_PROXY").split(",")];
  if (!variable(name) || host === "localhost") return undefined;
  if (exceptions.some((entry) => covers(entry.trim().toLowerCase(), host, portOf(replica)))) return undefined;
  if (name === "HTTP_PROXY" && environment.REQUEST_METHOD) {
    throw new InvalidError("under CGI, a web request can set HTTP_PROXY; use https, or name the replicas in NO_PROXY");
  }
  return parseProxy(name, variable(name));
}

/** Leaves out the brackets of an IPv6 address. */
export function hostOf(url: URL): string {
  return withoutBrackets(url.hostname);
}

export function portOf(url: URL): string {
  return url.port || (url.protocol === "https:" ? "443" : "80");
}

export function proxyHeaders({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {};
  const credentials = Buffer.from(`${unescape(username)}:${unescape(password)}`);
  return { "Proxy-Authorization": `Basic ${credentials.toString("base64")}` };
}

/** The error does not quote the variable, which may hold a password. */
function parseProxy(name: string, given: string): URL {
  const url = given.includes("://") ? given : `http://${given}`;
  if (!/^https?:/i.test(url) || !URL.canParse(url)) {
    throw new InvalidError(`${name} is not an HTTP or HTTPS proxy; write it like http://proxy:3128, or name the replicas in NO_PROXY`);
  }
  return new URL(url);
}

/** Tells whether one entry of NO_PROXY covers a host and port. */
function covers(entry: string, host: string, port: string): boolean {
  if (entry === "*") return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return inRange(host, network, Number(bits));

  const [, name = entry, onlyPort = port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (onlyPort !== port) return false;
  if (isIP(host)) return inRange(host, withoutBrackets(name));
  const onlyBelow = /^\*?\./.exec(name)?.[0] ?? "";
  const domain = domainToASCII(name.slice(onlyBelow.length));
  return domain !== "" && (host.endsWith(`.${domain}`) || (!onlyBelow && host === domain));
}

/** With no number of bits, the range is one address. */
function inRange(host: string, network: string, bits?: number): boolean {
  const size = isIP(network) === 4 ? 32 : 128;
  if (!isIP(host) || !isIP(network) || (bits ?? size) > size) return false;
  const range = new BlockList();
  range.addSubnet(network, bits ?? size, familyOf(network));
  return range.check(host, familyOf(host));
}

function familyOf(address: string): "ipv4" | "ipv6" {
  return isIP(address) === 4 ? "ipv4" : "ipv6";
}

function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, "$1");
}
