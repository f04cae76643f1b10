// What a release says of how its hold ended. The history records that, and `blockOn` acts on it.

import { checkKeys, choice } from "./checks.js";
import { InvalidError } from "./errors.js";

const ENDS = ["released", "failed", "forced"] as const;
const MAX_REASON_BYTES = 255;

export interface Ending {
  /** The default, "released", says that the work finished. */
  end?: (typeof ENDS)[number] | undefined;
  /** Up to 255 bytes, for the audit line and the history. */
  reason?: string | undefined;
}

export interface KeptEnding extends Ending {
  /** Leaves the lock taken for this long from now, up to 7 days. It goes only with "released". */
  keepSeconds?: number | undefined;
}

/** No work began under such a grant, so it must not block its lock. */
export const UNUSED = { reason: "the grant was not used" };

export function endOf({ end = "released" }: Ending): NonNullable<Ending["end"]> {
  return choice("end", end, ENDS);
}

/**
 * A lease's `release` may be a callback, which is given a result, a signal's name or an error. Only
 * where the end has an effect is an object with unknown keys taken for a mistyped ending.
 */
export function endingIn(given: unknown, endMatters: boolean): Ending {
  if (isError(given)) return failedWith(given);
  const looksLikeOne = typeof given === "object" && given !== null && ("end" in given || "reason" in given);
  if (given === undefined || !(looksLikeOne || endMatters)) return {};
  checkKeys("option", given, ["end", "reason"]);
  return given as Ending;
}

/** In a sandbox such as Jest's, Node's own errors are no instances of the global Error. */
function isError(thrown: unknown): thrown is Error {
  return thrown instanceof Error || /Error|DOMException/.test(Object.prototype.toString.call(thrown));
}

/** Names only the kind of error, because its message may have secrets. */
export function failedWith(error: unknown): Ending {
  if (!isError(error)) return { end: "failed", reason: `a thrown ${typeof error}` };
  // A subclass inherits this name unless it sets its own.
  const name: unknown = error.name === "Error" ? error.constructor.name : error.name;
  return { end: "failed", reason: typeof name === "string" && name ? name : "Error" };
}

/** Makes a reason one that the service takes, since a refused release would let the lease expire. */
export function shorten(reason: unknown): string {
  if (typeof reason !== "string") throw new InvalidError(`the reason is of type ${typeof reason}; give a string`);
  const bytes = Buffer.alloc(MAX_REASON_BYTES);
  return bytes.toString("utf8", 0, bytes.write(reason)); // This writes only whole characters.
}
