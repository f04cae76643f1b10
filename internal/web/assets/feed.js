// Repeats one read while the tab is visible, and knows whether its last answer is still fresh.
import { Failure } from "./api.js";

// It does not grow, so that the page is back as soon as the service is.
const retryMs = 2000;

/**
 * A moment on both of the browser's clocks: one stands still while the machine sleeps, and the other can be set back.
 * @typedef {{steady: number, wall: number}} Moment
 */

/** @type {() => Moment} */
const moment = () => ({ steady: performance.now(), wall: Date.now() });

/** @type {(then: Moment) => number} */
const since = (then) => Math.max(performance.now() - then.steady, Date.now() - then.wall);

/** @template T */
export class Feed {
  /** @type {T|undefined} */
  answer;
  /** @type {Failure|undefined} of the latest read */
  failure;
  /** @type {Moment|undefined} when the last answer was asked for */
  askedAt;
  running = false;
  #how;
  #startedAt = moment();
  #pauseMs = 0;
  #timer = 0;
  #reading = new AbortController();

  /**
   * @param {object} how
   * @param {(signal: AbortSignal) => Promise<T>} how.read
   * @param {(answer: T, tookMs: number) => number} how.pauseMs between an answer and the next read
   * @param {number} how.patienceMs how long after that pause the next answer is late
   * @param {() => void} how.onResult is called after each answer or failure
   */
  constructor(how) {
    this.#how = how;
    document.addEventListener("visibilitychange", () => this.refresh());
  }

  /** @returns {"loading"|"fresh"|"late"|"failed"} */
  get state() {
    if (this.failure) return "failed";
    if (this.ageMs > this.#pauseMs + this.#how.patienceMs) return "late";
    return this.answer ? "fresh" : "loading";
  }

  get ageMs() {
    return since(this.askedAt ?? this.#startedAt);
  }

  start() {
    if (this.running) return;
    this.running = true;
    this.#startedAt = moment();
    this.refresh();
  }

  stop() {
    this.running = false;
    this.refresh();
  }

  /** reset stops the feed and forgets its results, since the next read will ask for something else. */
  reset() {
    this.stop();
    this.answer = this.failure = this.askedAt = undefined;
    this.#pauseMs = 0;
    this.#startedAt = moment();
  }

  /** askAnew reads something else now. Until that works, a failure stays, and the time since the last answer runs on. */
  askAnew() {
    this.answer = undefined;
    this.#pauseMs = Math.min(this.#pauseMs, this.ageMs); // What is left of the pause is skipped.
    this.refresh();
  }

  /** refresh abandons a read that is under way, and reads now if the feed runs. */
  async refresh() {
    clearTimeout(this.#timer);
    this.#reading.abort();
    if (!this.running || document.hidden) return;
    this.#reading = new AbortController();
    const { signal } = this.#reading;
    const askedAt = moment();
    try {
      const answer = await this.#how.read(signal);
      if (signal.aborted) return;
      this.answer = answer;
      this.askedAt = askedAt;
      this.failure = undefined;
      this.#pauseMs = this.#how.pauseMs(answer, since(askedAt));
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof Failure)) reportError(error);
      this.failure = error;
    }
    this.#timer = setTimeout(() => this.refresh(), this.failure ? retryMs : this.#pauseMs);
    this.#how.onResult();
  }
}
