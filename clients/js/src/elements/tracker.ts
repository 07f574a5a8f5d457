import type { Bridge } from "../bridge.js";
import { BridgeError, CancelledError, NetworkError } from "../errors.js";
import type { Question } from "../options.js";
import type { Result } from "../result.js";
import { backOff } from "../waiting.js";
import type { Answer, JsonObject, Progress } from "../wire.js";
import { type CallEvent, type CallState, isOver, transition } from "./call-state.js";

/** After this long, the user may no longer mean a call that has not got through. */
const RESEND_FOR_MS = 30_000;

export interface OpenQuestion {
  question: Question;
  answer(answer: Answer): void;
}

/** A call that is to be made. */
export interface NewCall {
  tool: string;
  key: string;
  /** Gives the arguments, with their files encoded. */
  prepare(signal: AbortSignal): Promise<JsonObject>;
}

/** A call that is to be made, one that may have been made under a key, or one with an id. */
export type CallOrigin = NewCall | { key: string; id?: string } | { id: string };

export interface TrackerOptions {
  bridge: Bridge;
  origin: CallOrigin;
  /** Stops the tracking, and not the call. */
  signal: AbortSignal;
  tell(event: "progress" | "question" | "result" | "error", detail: unknown): void;
}

/** Makes the requests that take one call through its states. It fires `change`. */
export class Tracker extends EventTarget {
  state: CallState;
  progress: Progress | undefined;
  result: Result | undefined;
  /** The call's own question, and those of the calls that its view makes. */
  questions: OpenQuestion[] = [];
  /** Settles when the call is over, or no longer tracked. */
  readonly done: Promise<void>;
  readonly #options: TrackerOptions;
  /** Aborts at a cancel, after which nothing more is uploaded or sent. */
  readonly #starting = new AbortController();
  #args: JsonObject = {};
  #sentAt = 0;

  constructor(options: TrackerOptions) {
    super();
    const { origin } = options;
    this.#options = options;
    if ("prepare" in origin) this.state = { phase: "preparing" };
    else this.state = { phase: origin.id === undefined ? "searching" : "following", id: origin.id };
    this.done = Promise.resolve().then(() => this.#run()).catch((error: unknown) => {
      if (!options.signal.aborted) throw error;
    });
  }

  get isBusy(): boolean {
    return !isOver(this.state);
  }

  /** It takes effect as soon as the call's id is known. */
  async cancel(): Promise<void> {
    this.#apply({ type: "cancel" });
    this.#starting.abort();
    await this.#deliverCancel();
  }

  /** Shows a question until it is answered or withdrawn. */
  ask(question: Question, withdrawn: AbortSignal): Promise<Answer> {
    return new Promise((resolve) => {
      const close = () => this.#setQuestions(this.questions.filter((other) => other !== open));
      const answer = (given: Answer) => {
        close();
        resolve(given);
      };
      const open = { question, answer };
      withdrawn.addEventListener("abort", close);
      this.#setQuestions([...this.questions, open]);
      this.#options.tell("question", question);
    });
  }

  async #run(): Promise<void> {
    const { signal } = this.#options;
    for (let failures = 0; this.isBusy; ) {
      signal.throwIfAborted();
      try {
        await this.#step();
        failures = 0;
      } catch (error) {
        signal.throwIfAborted();
        this.#apply(eventOf(error as Error, this.state));
        if (this.isBusy) await backOff(failures++, undefined, signal);
      }
    }
    if (!signal.aborted) this.#tellEnding();
  }

  async #step(): Promise<void> {
    const { bridge, signal } = this.#options;
    const origin = this.#options.origin as NewCall;
    if (Date.now() > this.#sentAt + RESEND_FOR_MS) this.#apply({ type: "overdue" });
    switch (this.state.phase) {
      case "preparing":
        this.#args = await origin.prepare(AbortSignal.any([signal, this.#starting.signal]));
        this.#sentAt = Date.now();
        return this.#apply({ type: "prepared" });
      case "sending":
      case "resending":
        return this.#send(origin);
      case "searching": {
        const found = await bridge.findCall(origin.key, { signal });
        return found ? this.#accept(found.id) : this.#apply({ type: "unknownKey" });
      }
      default:
        return this.#follow(this.state.id as string);
    }
  }

  async #send({ tool, key }: NewCall): Promise<void> {
    const { bridge, signal } = this.#options;
    const overdue = AbortSignal.timeout(Math.max(0, this.#sentAt + RESEND_FOR_MS - Date.now()));
    const lastTry = AbortSignal.any([signal, this.#starting.signal, overdue]);
    try {
      const call = await bridge.start(tool, this.#args, { idempotencyKey: key, lastTry });
      await this.#accept(call.id);
    } catch (error) {
      if (error !== lastTry.reason) throw error;
      this.#apply({ type: "withheld" });
    }
  }

  async #accept(id: string): Promise<void> {
    this.#args = {};
    this.#apply({ type: "accepted", id });
    await this.#deliverCancel();
  }

  async #deliverCancel(): Promise<void> {
    const { id, isCancelWanted } = this.state;
    if (id === undefined || !isCancelWanted) return;
    try {
      await this.#options.bridge.resume(id).cancel();
    } catch (cause) {
      this.#apply({ type: "cancelFailed", error: new Error(`It was not cancelled: ${(cause as Error).message}`, { cause }) });
    }
  }

  async #follow(id: string): Promise<void> {
    const { bridge, signal, tell } = this.#options;
    const call = bridge.resume(id);
    await call.ending({
      signal,
      onInput: (question, withdrawn) => this.ask(question, withdrawn),
      onConnection: (isConnected) => isConnected || this.#apply({ type: "failed", error: new Error("The bridge does not answer.") }),
      onDocument: (document) => {
        this.result = call.outcomeOf(document).result;
        this.#apply({ type: "read", document });
      },
      onProgress: (progress) => {
        if (!this.isBusy && !this.progress) return;
        this.progress = progress;
        this.#changed();
        tell("progress", progress);
      },
    });
  }

  #tellEnding(): void {
    const { bridge, tell } = this.#options;
    const { document, error } = this.state;
    const outcome = document && bridge.resume(document.id).outcomeOf(document);
    if (outcome && !outcome.error) tell("result", outcome.result);
    else tell("error", outcome?.error ?? error ?? errorWithoutDocument(this.state));
  }

  #apply(event: CallEvent): void {
    const before = this.state;
    this.state = transition(before, event);
    if (this.state !== before) this.#changed();
  }

  #setQuestions(questions: OpenQuestion[]): void {
    this.questions = questions;
    this.#changed();
  }

  #changed(): void {
    if (!this.#options.signal.aborted) this.dispatchEvent(new Event("change"));
  }
}

function eventOf(error: Error, { phase }: CallState): CallEvent {
  if (!(error instanceof BridgeError)) return { type: "failed", error };
  if (error instanceof NetworkError || error.code === "unexpected_reply") return { type: "unanswered", error };
  const isMissing = phase === "searching" ? error.code === "conflict" : error.code === "not_found" && error.callId !== undefined;
  return isMissing ? { type: "missing" } : { type: "failed", error };
}

/** The error of a call that is over although no document has said so. */
export function errorWithoutDocument({ phase, isCancelWanted }: CallState): BridgeError {
  if (phase === "gone") return new BridgeError({ code: "not_found", status: 404, detail: "The bridge no longer has this call." });
  if (isCancelWanted) return new CancelledError({ code: "cancelled", status: 499, detail: "The call was cancelled before it was sent." });
  return new NetworkError({ code: "network", status: 0, detail: "The call never reached the bridge, so it did not run." });
}
