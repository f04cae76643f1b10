// How an answer that is no success becomes an error.

import {
  BlockedError,
  DeniedError,
  HeldError,
  InvalidError,
  NotHolderError,
  OverQuotaError,
  type Problem,
  RevokedError,
  UnavailableError,
  ZklockError,
} from "./errors.js";
import { decode, list, string } from "./json.js";
import { parseHold, parseHolder, type RecordedHold } from "./models.js";
import type { Answer } from "./transport.js";

/** Makes the error for a refusal, whether the service or a proxy gave it. */
export function refusal(url: string, answer: Answer): ZklockError {
  const problem = parseProblem(url, answer);
  const { code, detail, blockedBy } = problem;
  const { status } = answer;

  if (code === "held") return new HeldError(describeHolders(problem), problem);
  if (blockedBy) return new BlockedError(describeBlock(blockedBy), blockedBy, problem);
  if (code === "not_holder") return new (problem.revoked ? RevokedError : NotHolderError)(detail, problem);
  if (code === "over_quota") return new OverQuotaError(detail, problem);
  if ([401, 403].includes(status)) return new DeniedError(detail, problem);
  if ([400, 413, 422].includes(status)) return new InvalidError(detail, problem);
  if ([408, 429].includes(status) || status >= 500) return new UnavailableError(detail, problem);
  return new ZklockError(detail, problem);
}

function parseProblem(url: string, { status, retryAfter, body }: Answer): Problem & { blockedBy?: RecordedHold | undefined } {
  const retryAfterSeconds = parseRetryAfter(retryAfter);
  try {
    const data = decode(body);
    return {
      status,
      code: string(data.code),
      detail: string(data.detail),
      requestId: string(data.request_id ?? ""),
      holders: list(data.holders ?? []).map(parseHolder),
      blockedBy: data.code === "blocked" ? parseHold(data.blocked_by) : undefined,
      revoked: data.revoked === true,
      retryAfterSeconds,
    };
  } catch {
    const detail = `HTTP ${status} from ${url} is not zklock's answer; check the URL and any proxy in between`;
    return { status, code: "", detail, requestId: "", holders: [], revoked: false, retryAfterSeconds };
  }
}

function parseRetryAfter(header: string): number {
  if (/^\d+$/.test(header)) return Number(header);
  return Math.max(0, (Date.parse(header) - Date.now()) / 1000) || 0;
}

function describeHolders({ holders, detail }: Problem): string {
  const [first] = holders;
  if (!first) return detail;
  const reason = first.metadata.reason ? `, reason ${JSON.stringify(first.metadata.reason)}` : "";
  const others = holders.length > 1 ? " and others" : "";
  const who = `${JSON.stringify(first.owner)} (token ${first.token}${reason})${others}`;
  return `the lock is held by ${who}; try later, or give a longer waitSeconds`;
}

function describeBlock({ name, owner, token, end = "ended", endReason }: RecordedHold): string {
  const lock = name ? `the lock ${JSON.stringify(name)}` : "the lock";
  const reason = endReason ? ` (${JSON.stringify(endReason)})` : "";
  const what = `the hold of ${JSON.stringify(owner)} (token ${token}) ${end}${reason}`;
  return `${lock} is blocked: ${what}; repair what it left, then clear the lock with that token`;
}
