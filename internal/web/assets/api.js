// The public API, as the pages use it.
import { observeDate } from "./clock.js";
import { base, currentKey } from "./key.js";

// Above a replica's usual --request-timeout, and the time after which nginx tries another replica.
const timeoutMs = 7000;

// Failure has no code unless zklock itself answered.
export class Failure extends Error {
  constructor(code, detail) {
    super(detail);
    this.code = code;
  }
}

// Tokens are int64, which JSON.parse rounds above 2^53. Strings are matched
// too, so that digits within them are passed over.
export function quoteLongIntegers(json) {
  return json.replace(/"(?:[^"\\]|\\.)*"|[-\d][-+.\deE]*/g, (found) =>
    /^\d+$/.test(found) && !Number.isSafeInteger(Number(found)) ? `"${found}"` : found);
}

function parse(text) {
  try {
    return JSON.parse(quoteLongIntegers(text));
  } catch {
    return null;
  }
}

/**
 * @param {string} method
 * @param {string} path
 * @param {Record<string, string|number|boolean>} query
 * @param {{signal?: AbortSignal, success?: number, key?: string}} options
 */
async function request(method, path, query, { signal, success = 200, key = currentKey() }) {
  const url = new URL(path, base);
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== ""));
  const sent = performance.now();
  let response, text;
  try {
    response = await fetch(url, {
      method,
      headers: key ? { Authorization: `Bearer ${key}` } : {},
      cache: "no-store",
      signal: AbortSignal.any([AbortSignal.timeout(timeoutMs), signal].filter(Boolean)),
    });
    observeDate(response.headers.get("Date"), sent, performance.now());
    text = await response.text();
  } catch {
    throw new Failure("", "no answer came");
  }
  const body = parse(text);
  if (response.status === success && (body || success === 204)) return body;
  const detail = body?.detail ?? `the answer, with status ${response.status}, did not come from zklock`;
  throw new Failure(body?.code ?? "", detail);
}

// Slashes are escaped too, so that the browser resolves no part of a name as a path.
function pathOf(route, name) {
  // No escape keeps it from resolving these two, so the replica cannot be asked.
  if (name === "." || name === "..") throw new Failure("invalid_request", `"${name}" is not a lock name`);
  return `${route}/${encodeURIComponent(name)}`;
}

const lockPath = (name) => pathOf("locks", name);

export const list = ({ prefix, state, cursor }, limit, signal) => request("GET", "locks", { prefix, state, cursor, limit }, { signal });
export const history = (name, cursor, limit, signal) => request("GET", pathOf("history", name), { cursor, limit }, { signal });
export const inspect = (name, skips, signal) => request("GET", pathOf("holders", name), skips, { signal });
export const revoke = (name, token, reason) => request("DELETE", lockPath(name), { token, revoke: true, reason }, { success: 202 });
export const release = (name, token, reason) => request("DELETE", lockPath(name), { token, end: "forced", reason }, { success: 204 });
export const clear = (name, token, reason) => request("DELETE", lockPath(name), { token, clear: true, reason }, { success: 204 });
export const usage = (signal) => request("GET", "usage", {}, { signal });
export const access = (signal, key) => request("GET", "access", {}, { signal, key });
