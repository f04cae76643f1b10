// JSON with 64-bit tokens, and readers that throw on a value of the wrong type.

export type Json = Record<string, unknown>;

/**
 * Decodes an answer, with each token as a string of digits, since JSON.parse would round it.
 * The pattern cannot match a user's text: inside a string, every quote follows a backslash.
 */
export function decode(body: string): Json {
  return JSON.parse(body.replace(/"token"\s*:\s*(\d+)/g, '"token":"$1"')) as Json;
}

/**
 * Lets JSON.stringify, which refuses a bigint, write an object's token as a string of digits.
 * The method is not enumerable, so the object can still be compared, and posted to a worker.
 */
export function stringifiable<T extends { token: bigint }>(value: T): T {
  return Object.defineProperty(value, "toJSON", { value: withTokenAsText });
}

function withTokenAsText(this: { token: bigint }): object {
  return { ...this, token: this.token.toString() };
}

export function string(value: unknown): string {
  if (typeof value !== "string") throw new TypeError("expected a string");
  return value;
}

export function number(value: unknown): number {
  if (typeof value !== "number") throw new TypeError("expected a number");
  return value;
}

export function date(value: unknown): Date {
  return new Date(string(value));
}

export function optional<T>(parse: (value: unknown) => T, value: unknown): T | undefined {
  return value === undefined ? undefined : parse(value);
}

export function list(value: unknown): Json[] {
  if (!Array.isArray(value)) throw new TypeError("expected an array");
  return value as Json[];
}
