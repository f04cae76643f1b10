// Checks on what callers pass. They take `unknown`, because JavaScript callers have no compiler.

import { inspect, types } from "node:util";

import { InvalidError } from "./errors.js";

const MAX_KEEP = 7 * 24 * 3600;

/** Refuses a misspelt option, which would otherwise be ignored and might weaken the lock. */
export function checkKeys(what: string, given: unknown, known: readonly string[]): void {
  if (typeof given !== "object" || given === null || Array.isArray(given)) {
    throw new InvalidError(`give the ${what}s as an object, with any of ${known.join(", ")}`);
  }
  const unknown = Object.keys(given).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    throw new InvalidError(`there is no ${what} ${inspect(unknown)}; choose from ${known.join(", ")}`);
  }
}

export function seconds(what: string, value: unknown): number {
  if (typeof value !== "number" || !Number.isFinite(value) || value < 0) {
    throw new InvalidError(`${what} is ${inspect(value)}; give a number of seconds from 0`);
  }
  return value;
}

/** The string "false" must not pass for true. */
export function flag(what: string, value: unknown): boolean {
  if (typeof value !== "boolean") throw new InvalidError(`${what} is ${inspect(value)}; give true or false`);
  return value;
}

export function choice<T extends string>(what: string, value: unknown, known: readonly T[]): T {
  const chosen = known.find((each) => each === value);
  if (chosen === undefined) {
    throw new InvalidError(`${what} is ${inspect(value)}; choose from ${known.map((each) => inspect(each)).join(", ")}`);
  }
  return chosen;
}

/** JSON would turn NaN into null, which sets no limit. */
export function count(what: string, value: unknown): number {
  if (typeof value !== "number" || !Number.isInteger(value) || value < 1) {
    throw new InvalidError(`${what} is ${inspect(value)}; give a whole number from 1`);
  }
  return value;
}

export function whole(what: string, value: unknown): number {
  if (typeof value !== "number" || !Number.isInteger(value)) {
    throw new InvalidError(`${what} is ${inspect(value)}; give a whole number`);
  }
  return value;
}

export function moment(what: string, value: unknown): string {
  if (!types.isDate(value) || Number.isNaN(value.getTime())) {
    throw new InvalidError(`${what} is ${inspect(value)}; give a valid Date`);
  }
  return value.toISOString();
}

export function text(what: string, value: unknown): string {
  if (typeof value !== "string") throw new InvalidError(`${what} is of type ${typeof value}; give a string`);
  // Encoding would replace a lone surrogate, and so ask for another lock.
  if (/\p{Surrogate}/u.test(value)) throw new InvalidError(`${what} has a lone surrogate, which is not valid in UTF-8`);
  return value;
}

/** Takes a token as the client gives it, or as it comes out of JSON. */
export function digits(token: unknown): string {
  if (typeof token === "bigint") return token.toString();
  if (typeof token === "string" && /^\s*\d+\s*$/.test(token)) return BigInt(token).toString();
  throw new InvalidError(`the token is ${inspect(token)}; give a bigint or a string of digits, which are never rounded`);
}

export function keepTime(value: unknown): number {
  const keep = seconds("keepSeconds", value);
  if (keep > MAX_KEEP) throw new InvalidError(`keepSeconds is ${keep}; give at most ${MAX_KEEP}, which is 7 days`);
  return keep;
}

export function lockPath(name: string, route = "/locks"): string {
  if (text("the lock's name", name) === "") throw new InvalidError("the lock's name is empty");
  // However these two are escaped, a URL resolves them to another route. The service refuses them too.
  if (name === "." || name === "..") throw new InvalidError(`a lock cannot be named "${name}"; choose another name`);
  return `${route}/${encodeURIComponent(name)}`;
}
