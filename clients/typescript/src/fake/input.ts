// The service's limits, so that the double refuses what a replica would.

import { type Ask, invalid, Refusal } from "./records.js";

export const MAX_TTL: number = 7 * 24 * 3600;
const MAX_TEXT_BYTES = 255;
const MAX_METADATA_BYTES = 4096;
const MAX_NAMES = 16;
const MAX_CHOICES = 64;

/** The body of a PUT, whose types the client has checked. */
export interface AskBody {
  readonly ttl_seconds: number;
  readonly mode: string;
  readonly owner: string;
  readonly metadata: Record<string, string>;
  readonly wait_seconds: number;
  readonly keep_place_seconds?: number;
  readonly max_holders?: number;
  readonly also?: string[];
  readonly or?: string[];
  readonly priority?: number;
  readonly history?: boolean;
  readonly block_on?: string;
}

export function readName(given: string): string {
  const name = shortText("the lock name", given.normalize());
  const refuse = (fault: string): Refusal => invalid(`the lock name ${JSON.stringify(name)} ${fault}`);
  if (/\p{Cc}/u.test(name)) throw refuse("contains a control character; remove it");
  if (/^\p{White_Space}|\p{White_Space}$/u.test(name)) throw refuse("begins or ends with white space; trim it");
  if (name.split("/").some((segment) => ["", ".", ".."].includes(segment))) throw refuse('has an empty, "." or ".." segment; remove that');
  return name;
}

export function shortText(what: string, text: string): string {
  const size = Buffer.byteLength(text);
  if (size > MAX_TEXT_BYTES) throw invalid(`${what} is ${size} bytes long; shorten it to ${MAX_TEXT_BYTES} or fewer`);
  return text;
}

export function readTtl(ttl: number): number {
  if (ttl < 1 || ttl > MAX_TTL) throw new Refusal(400, "ttl_out_of_range", `ttl_seconds is ${ttl}; choose from 1 to ${MAX_TTL} seconds`);
  return ttl;
}

export function within(what: string, value: number, least: number, most: number): number {
  if (!(value >= least && value <= most)) throw invalid(`${what} is ${value}; choose from ${least} to ${most}`);
  return value;
}

export function readAsk(name: string, body: AskBody, key: string): Ask {
  checkCombination(body);
  const names = [...new Set([name, ...(body.also ?? body.or ?? []).map(readName)])];
  within(`the number of other names in ${body.or ? "or" : "also"}`, names.length - 1, 0, (body.or ? MAX_CHOICES : MAX_NAMES) - 1);
  within("the size of metadata in bytes", Buffer.byteLength(Object.entries(body.metadata).flat().join("")), 0, MAX_METADATA_BYTES);
  const claim = {
    shared: body.mode === "shared",
    maxHolders: body.max_holders === undefined ? undefined : within("max_holders", body.max_holders, 1, 10_000),
    ttl: readTtl(body.ttl_seconds),
    owner: shortText("owner", body.owner),
    metadata: body.metadata,
    history: body.history ?? body.block_on !== undefined,
    blockOn: body.block_on,
  };
  const choices = body.or ? names.map((each) => [each]) : [names];
  return { claim, choices, priority: within("priority", body.priority ?? 0, -100, 100), key };
}

function checkCombination(body: AskBody): void {
  if (body.or && body.also) throw invalid("or asks for one of the names, and also for all of them; send one of the two");
  if (body.max_holders && (body.or ?? body.also)) throw invalid("max_holders goes with neither or nor also");
  if (body.block_on && body.mode === "shared") throw invalid("block_on is for exclusive holds");
  if (body.block_on && body.history === false) throw invalid("block_on needs the hold to be recorded; leave out history");
}
