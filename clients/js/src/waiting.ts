import type { BridgeError } from "./errors.js";

/** Wakes one waiter. A ring that nobody waited for is kept for the next wait. */
export class Bell {
  #rung = false;
  #wake: (() => void) | undefined;

  ring(): void {
    this.#rung = true;
    this.#wake?.();
  }

  async wait(ms: number, signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    if (!this.#rung) {
      let timer: ReturnType<typeof setTimeout> | undefined;
      const woken = new Promise<void>((resolve) => {
        this.#wake = resolve;
        timer = setTimeout(resolve, ms);
      });
      await orAbort(woken, signal).finally(() => clearTimeout(timer));
    }
    this.#rung = false;
  }
}

/** Stops waiting for some work when the signal aborts. The work goes on. */
export function orAbort<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Waits before another try: longer each time, and never less than the bridge asked for. */
export function backOff(failures: number, error?: BridgeError, signal?: AbortSignal): Promise<void> {
  const spread = Math.min(250 * 2 ** failures, 5000) * (0.5 + Math.random() / 2);
  return new Bell().wait((error?.retryAfter ?? 0) * 1000 + spread, signal);
}

const LONGEST_OUTAGE_MS = 5 * 60_000;

/** Paces the tries of something that outlasts lost connections. */
export class Outage {
  #failures = 0;
  #since = 0;

  end(): void {
    this.#failures = 0;
  }

  /** Waits for the next try, or throws the error once the outage has lasted too long. */
  async endure(error: BridgeError, signal?: AbortSignal): Promise<void> {
    if (this.#failures === 0) this.#since = Date.now();
    // The count keeps a device that has slept from giving up as it wakes.
    if (this.#failures > 10 && Date.now() - this.#since > LONGEST_OUTAGE_MS) throw error;
    await backOff(this.#failures++, error, signal);
  }
}
