// Small helpers for AbortSignal. AbortSignal.any is not used, because on Node 20 a long-lived
// signal keeps a record of every signal that was ever derived from it.

import { setMaxListeners } from "node:events";

import type { Clock } from "./clock.js";

export type Signal = AbortSignal | undefined;

/** Calls the listener when the signal fires, or now if it has. The result removes the listener. */
export function onAbort(signal: Signal, listener: (reason: unknown) => void): () => void {
  if (!signal) return () => undefined;
  const fire = (): void => listener(signal.reason);
  if (signal.aborted) fire();
  setMaxListeners(0, signal); // One shutdown signal may serve thousands of calls.
  signal.addEventListener("abort", fire, { once: true });
  return () => signal.removeEventListener("abort", fire);
}

/** Resolves after a delay, or rejects with the signal's reason. */
export async function sleep(clock: Clock, seconds: number, signal: Signal): Promise<void> {
  if (seconds > 0 && !signal?.aborted) {
    await new Promise<void>((resolve) => {
      const wake = (): void => {
        cancel();
        stopListening();
        resolve();
      };
      const cancel = clock.after(seconds, wake);
      const stopListening = onAbort(signal, wake);
    });
  }
  signal?.throwIfAborted();
}

/** Waits for a promise that others may share, or rejects with the signal's reason. */
export async function unlessAborted(promise: Promise<void>, signal: Signal): Promise<void> {
  let stopListening = (): void => undefined;
  const aborted = new Promise((resolve) => (stopListening = onAbort(signal, resolve)));
  await Promise.race([promise, aborted]).finally(stopListening);
  signal?.throwIfAborted();
}

/** Returns a signal that fires with the first of two. It lets go of `interrupt` when `ended` fires. */
export function either(ended: AbortSignal, interrupt: AbortSignal): AbortSignal {
  const first = new AbortController();
  const stopListening = onAbort(interrupt, (reason) => first.abort(reason));
  onAbort(ended, (reason) => {
    stopListening();
    first.abort(reason);
  });
  return first.signal;
}
