// How to reach the service: the client's Config, or else the ZKLOCK_* variables.

import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { createSecureContext } from "node:tls";

import { checkKeys, seconds, text } from "./checks.js";
import { InvalidError } from "./errors.js";

/** The longest wait that the service takes in one request. */
const MAX_WAIT = 3600;
/** How long one request waits. It is under the idle timeout of most proxies. */
const DEFAULT_SLICE = 50;

/** The settings of a client. One that is left out comes from its variable. */
export interface Config {
  /** The replicas, as an array or separated by commas (ZKLOCK_URL). The default is http://127.0.0.1:8080. */
  urls?: string | readonly string[] | undefined;
  /** The default is ZKLOCK_API_KEY, or else the contents of the file ZKLOCK_API_KEY_FILE. */
  apiKey?: string | undefined;
  /** PEM certificates to trust in place of Node's own (ZKLOCK_CA_FILE). */
  caFile?: string | undefined;
  /** A PEM client certificate (ZKLOCK_CERT_FILE). */
  certFile?: string | undefined;
  /** Its private key (ZKLOCK_KEY_FILE). */
  keyFile?: string | undefined;
  /**
   * How long a call keeps retrying (ZKLOCK_RETRY_FOR). The default is 10 s. A wait retries for as
   * long as it lasts, and background renewal for as long as the lease does.
   */
  retryForSeconds?: number | undefined;
  /**
   * The longest that one request waits, up to 1 h (ZKLOCK_WAIT_SLICE). The default is 50 s.
   * A longer wait takes several requests, and keeps its place in the queue.
   */
  waitSliceSeconds?: number | undefined;
  /** How long one replica gets to answer, waiting aside. The default is 2 s. It has no variable. */
  attemptTimeoutSeconds?: number | undefined;
}

/** The contents of the PEM files. */
export interface Certificates {
  readonly ca: string | undefined;
  readonly cert: string | undefined;
  readonly key: string | undefined;
}

/** A Config, checked and with the defaults filled in. */
export interface Settings {
  readonly urls: readonly string[];
  readonly apiKey: string;
  readonly certificates: Certificates | undefined;
  readonly retryFor: number;
  readonly waitSlice: number;
  readonly attemptTimeout: number;
}

const SETTINGS: readonly (keyof Config)[] = [
  "urls", "apiKey", "caFile", "certFile", "keyFile", "retryForSeconds", "waitSliceSeconds", "attemptTimeoutSeconds",
];

export type Environment = Readonly<Record<string, string | undefined>>;
type Variable = (name: string) => string | undefined;

export function readSettings(config: Config, environment: Environment): Settings {
  checkKeys("setting", config, SETTINGS);
  const variable: Variable = (name) => environment[name]?.trim() || undefined;
  const duration = (name: string): number | undefined => parseDuration(name, variable(name));
  const waitSlice = seconds("waitSliceSeconds", config.waitSliceSeconds ?? duration("ZKLOCK_WAIT_SLICE") ?? 0);
  if (waitSlice > MAX_WAIT) throw new InvalidError(`the wait slice is ${waitSlice} s; give at most 1 h`);
  return {
    urls: readUrls(config.urls ?? variable("ZKLOCK_URL") ?? "http://127.0.0.1:8080"),
    apiKey: checkApiKey(config.apiKey ?? variable("ZKLOCK_API_KEY") ?? readApiKeyFile(variable)),
    certificates: readCertificates(config, variable),
    retryFor: seconds("retryForSeconds", config.retryForSeconds ?? duration("ZKLOCK_RETRY_FOR") ?? 10),
    waitSlice: waitSlice || DEFAULT_SLICE,
    attemptTimeout: seconds("attemptTimeoutSeconds", config.attemptTimeoutSeconds ?? 0) || 2,
  };
}

function readUrls(given: string | readonly string[]): string[] {
  const urls = [given].flat().flatMap((each) => text("a URL", each).split(","));
  const bases = urls.map((url) => url.trim()).filter(Boolean).map(baseUrl);
  if (bases.length === 0) {
    throw new InvalidError("no URL is given; name at least one replica, like http://127.0.0.1:8080");
  }
  return bases;
}

function baseUrl(url: string): string {
  // This error does not quote the URL, which may hold a password.
  if (url.includes("@")) throw new InvalidError("a URL has a user name in it; leave that out, and use an API key");
  if (!/^https?:\/\/[^?#\s]+$/i.test(url) || !URL.canParse(url)) {
    throw new InvalidError(`${JSON.stringify(url)} is not a replica's URL; write it like http://127.0.0.1:8080`);
  }
  return new URL(url).href.replace(/\/+$/, "");
}

function checkApiKey(given: string): string {
  const key = text("the API key", given).trim();
  if (!/^[!-~]*$/.test(key)) {
    throw new InvalidError("the API key has white space or a character outside ASCII; give the key alone");
  }
  return key;
}

function readApiKeyFile(variable: Variable): string {
  return readFile("ZKLOCK_API_KEY_FILE", variable("ZKLOCK_API_KEY_FILE")) ?? "";
}

function readCertificates(config: Config, variable: Variable): Certificates | undefined {
  const caName = "caFile (ZKLOCK_CA_FILE)";
  const certName = "certFile (ZKLOCK_CERT_FILE)";
  const keyName = "keyFile (ZKLOCK_KEY_FILE)";
  const ca = readFile(caName, config.caFile ?? variable("ZKLOCK_CA_FILE"));
  const cert = readFile(certName, config.certFile ?? variable("ZKLOCK_CERT_FILE"));
  const key = readFile(keyName, config.keyFile ?? variable("ZKLOCK_KEY_FILE"));
  if (!cert !== !key) throw new InvalidError(`${certName} and ${keyName} go together; give both`);
  if (ca) checkPem(caName, () => new X509Certificate(ca));
  if (cert) checkPem(`${certName} and ${keyName}`, () => createSecureContext({ cert, key }));
  return ca || cert ? { ca, cert, key } : undefined;
}

function checkPem(what: string, load: () => unknown): void {
  try {
    load();
  } catch (error) {
    throw new InvalidError(`cannot load ${what}: ${(error as Error).message}; give unencrypted PEM`);
  }
}

/** No error names the path, in case it is the secret itself. */
function readFile(what: string, path: string | undefined): string | undefined {
  if (!path) return undefined;
  let contents: string;
  try {
    contents = readFileSync(path, "utf8").trim(); // This also drops a byte order mark.
  } catch (error) {
    throw new InvalidError(`cannot read ${what}: ${String((error as NodeJS.ErrnoException).code)}; check the path`);
  }
  if (!contents) throw new InvalidError(`${what} is an empty file`);
  return contents;
}

const UNITS: Record<string, number> = { ns: 1e-9, us: 1e-6, µs: 1e-6, ms: 1e-3, s: 1, m: 60, h: 3600, d: 86400 };
const DURATION_PART = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h|d)/g;

/** Reads a variable as the command line does. */
function parseDuration(name: string, given: string | undefined): number | undefined {
  if (given === undefined) return undefined;
  const withUnit = /^[\d.]+$/.test(given) ? `${given}s` : given;
  const parts = [...withUnit.matchAll(DURATION_PART)];
  if (parts.map(([part]) => part).join("") !== withUnit) {
    throw new InvalidError(`${name} is ${JSON.stringify(given)}; write it like 10s, 1m30s, 2d or 2.5 (seconds)`);
  }
  return parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNITS[unit] ?? 0), 0);
}
