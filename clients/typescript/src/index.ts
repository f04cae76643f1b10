/// <reference lib="es2022" preserve="true" />
/// <reference lib="esnext.disposable" preserve="true" />

export { Client, type CallOptions } from "./client.js";
export { currentLease, detached } from "./context.js";
export type { Ending, KeptEnding } from "./endings.js";
export {
  BlockedError,
  DeadlockError,
  DeniedError,
  HeldError,
  InvalidError,
  LeaseLostError,
  type LossReason,
  NotHolderError,
  OverQuotaError,
  RevokedError,
  UnavailableError,
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- Programs may import it.
  UnsupportedError,
  ZklockError,
} from "./errors.js";
export type { Lease } from "./lease.js";
export type { Grant, HistoryPage, Holder, PrincipalUse, RecordedHold, State, Token, Usage, Use, Waiter } from "./models.js";
export type { LeaseId, Renewal } from "./renewals.js";
export type { Config } from "./settings.js";
export type { GrantOptions, Options } from "./terms.js";
