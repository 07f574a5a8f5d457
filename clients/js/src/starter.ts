import { BackgroundCall } from "./call.js";
import type { Feed } from "./feed.js";
import { type Http, randomKey } from "./http.js";
import { stringify } from "./json.js";
import type { StartOptions } from "./options.js";
import { orAbort } from "./waiting.js";
import type { CallDocument } from "./wire.js";

/** How long a call waits for its stream to open, and an abandoned one for its cancelling. */
export const COURTESY_MS = 2000;
/** How long the bridge may hold its first reply for a call to end. It is short, since an abort needs the id in that reply. */
const QUICK_CALL_S = 0.1;
/** Where connections are scarce, only this many replies are held at once. */
const SCARCE_WAITS = 2;

/** Starts background calls, each under an idempotency key. */
export class Starter {
  readonly #http: Http;
  readonly #feed: Feed;
  #waits = 0;

  constructor(http: Http, feed: Feed) {
    this.#http = http;
    this.#feed = feed;
  }

  callOf<Data>(id: string, { idempotencyKey }: StartOptions, first?: CallDocument): BackgroundCall<Data> {
    // A caller's key may stand for an earlier call, whose events are not on this stream.
    return new BackgroundCall(this.#http, this.#feed, id, !idempotencyKey, first);
  }

  /** Lets a quick call end in the request that starts it. `ownKey` serves where the caller gives no key. */
  async start<Reply = CallDocument>(path: string, args: unknown, options: StartOptions, ownKey = randomKey()): Promise<Reply> {
    if (this.#waits >= SCARCE_WAITS && !this.#http.mayHoldConnections()) return this.startAtOnce(path, args, options, ownKey);
    this.#waits++;
    try {
      return await this.#post(path, args, options, ownKey, `respond-async, wait=${QUICK_CALL_S}`);
    } finally {
      this.#waits--;
    }
  }

  startAtOnce<Reply = CallDocument>(path: string, args: unknown, options: StartOptions, ownKey = randomKey()): Promise<Reply> {
    return this.#post(path, args, options, ownKey, "respond-async");
  }

  async #post<Reply>(path: string, args: unknown, options: StartOptions, ownKey: string, prefer: string): Promise<Reply> {
    const { idempotencyKey, signal, lastTry = signal } = options;
    const headers = { Prefer: prefer, "Idempotency-Key": idempotencyKey || ownKey, "X-Connection-Id": this.#feed.id };
    const body = stringify(args ?? {});
    // An abort leaves the request in flight, since only its reply tells which call to cancel.
    const started = this.#http.json<Reply & { id: string }>(path, { method: "POST", headers, body, repeatable: true, lastTry });
    try {
      return await orAbort(started, signal);
    } catch (error) {
      started.then(({ id }) => abandon(this.callOf(id, options))).catch(() => {});
      throw error;
    }
  }
}

/** Cancels a call that nobody waits for. A failure to do so must not hide why it was left. */
export function abandon(call: BackgroundCall): Promise<unknown> {
  return orAbort(call.cancel(), AbortSignal.timeout(COURTESY_MS)).catch(() => {});
}
