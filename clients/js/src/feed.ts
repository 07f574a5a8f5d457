import type { Http } from "./http.js";
import { readEvents } from "./stream.js";
import { Bell } from "./waiting.js";
import type { BridgeEvent, EventData } from "./wire.js";

/** How many events are kept for a reader who is late or slow. */
const BACKLOG = 10_000;
/** Browsers allow six connections to a host, so only this many may wait on a call's document. */
const LONG_POLLS = 2;

interface Listener {
  event(event: BridgeEvent): void;
  failed?(error: unknown): void;
}

/** A client's one event stream. It is open only while it has listeners. */
export class Feed {
  readonly id: string;
  freeLongPolls = LONG_POLLS;
  readonly #http: Http;
  readonly #listeners = new Set<Listener>();
  #reading: AbortController | undefined;
  #lastEventId: string | undefined;
  #greeting: BridgeEvent | undefined;
  #steps: EventData["progress"][] = [];

  constructor(http: Http, id: string) {
    this.#http = http;
    this.id = id;
  }

  /** Whether the next listener is sure of every event from now on. Until the stream has been read, another reader can take them. */
  get hasPosition(): boolean {
    return this.#lastEventId !== undefined;
  }

  /** Gives the function that ends the listening. */
  listen(listener: Listener): () => void {
    this.#listeners.add(listener);
    if (this.#greeting) listener.event(this.#greeting);
    if (!this.#reading) void this.#read((this.#reading = new AbortController()).signal);
    return () => {
      this.#listeners.delete(listener);
      if (this.#listeners.size === 0) this.#close();
    };
  }

  /** A call's progress so far, which can arrive before the reply that tells its id. */
  stepsOf(callId: string): EventData["progress"][] {
    return this.#steps.filter((step) => step.call_id === callId);
  }

  async *events(signal?: AbortSignal): AsyncGenerator<BridgeEvent> {
    signal?.throwIfAborted();
    const bell = new Bell();
    const queue: BridgeEvent[] = [];
    const failures: unknown[] = [];
    const stop = this.listen({
      event(event) {
        if (queue.length >= BACKLOG) {
          const last = queue.splice(0, BACKLOG / 2).pop() ?? event;
          queue.unshift({ ...last, type: "gap", data: { reason: "events were dropped because the loop fell behind" } });
        }
        queue.push(event);
        bell.ring();
      },
      failed(error) {
        failures.push(error);
        bell.ring();
      },
    });
    signal?.addEventListener("abort", stop);
    try {
      for (;;) {
        signal?.throwIfAborted();
        const event = queue.shift();
        if (event) yield event;
        else if (failures.length > 0) throw failures[0];
        else await bell.wait(60_000, signal);
      }
    } finally {
      signal?.removeEventListener("abort", stop);
      stop();
    }
  }

  #close(): void {
    this.#reading?.abort();
    this.#reading = this.#greeting = undefined;
  }

  async #read(signal: AbortSignal): Promise<void> {
    try {
      for await (const event of readEvents(this.#http, this.id, this.#lastEventId, signal)) {
        if (signal.aborted) return;
        this.#lastEventId = event.id;
        if (event.type === "connected") this.#greeting = event;
        if (event.type === "progress" && this.#steps.push(event.data) > BACKLOG) this.#steps.splice(0, BACKLOG / 2);
        for (const listener of this.#listeners) listener.event(event);
      }
    } catch (error) {
      if (signal.aborted) return;
      this.#close();
      for (const listener of this.#listeners) listener.failed?.(error);
    }
  }
}
