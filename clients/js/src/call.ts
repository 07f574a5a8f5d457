import { stringify } from "./json.js";
import { BridgeError, ToolError, errorOf, isPassing } from "./errors.js";
import type { Feed } from "./feed.js";
import { type Http, segment } from "./http.js";
import type { Abortable, WaitOptions } from "./options.js";
import { Questions } from "./questions.js";
import { Result } from "./result.js";
import { Steps } from "./steps.js";
import { Bell, Outage } from "./waiting.js";
import type { Answer, CallDocument } from "./wire.js";

/** How often the document is read: with no stream, and as a check on one. */
const POLL_MS = 500;
const STREAMED_POLL_MS = 5000;
/** A bridge that takes this long over a document is not answering. */
const SILENCE_MS = 10_000;
/** The pause starts at this and doubles, so that a quick call returns quickly. */
const FIRST_POLL_MS = 10;

export function hasEnded({ status }: CallDocument): boolean {
  return status !== "running" && status !== "input_required";
}

/** A call that runs on the bridge, whether or not anyone waits for it. */
export class BackgroundCall<Data = unknown> {
  readonly id: string;
  readonly #path: string;
  readonly #http: Http;
  readonly #feed: Feed;
  /** Only a call that this client started reports to its stream. */
  readonly #startedHere: boolean;
  /** The reply that began the call, which saves the first wait a read. */
  #first: CallDocument | undefined;

  /** Use `Bridge.start` or `Bridge.resume`. */
  constructor(http: Http, feed: Feed, id: string, startedHere: boolean, first?: CallDocument) {
    this.id = id;
    this.#path = `/calls/${segment(id)}`;
    this.#http = http;
    this.#feed = feed;
    this.#startedHere = startedHere;
    this.#first = first;
  }

  status({ signal }: Abortable = {}): Promise<CallDocument> {
    return this.#http.json(this.#path, { signal });
  }

  /** Answers open questions, by their keys. */
  answer(responses: Record<string, Answer>, { signal }: Abortable = {}): Promise<CallDocument> {
    return this.#http.json(`${this.#path}/input`, { method: "POST", body: stringify({ responses }), signal });
  }

  cancel({ signal }: Abortable = {}): Promise<CallDocument> {
    return this.#http.json(this.#path, { method: "DELETE", signal });
  }

  /** Waits for the outcome. Aborting stops the wait, and not the call. */
  async result(options: WaitOptions = {}): Promise<Result<Data>> {
    const { result, error } = this.outcomeOf(await this.ending(options));
    if (error) throw error;
    return result;
  }

  /** Waits for the call's last document. It throws only if that cannot be read, and the call may then go on. */
  async ending(options: WaitOptions = {}): Promise<CallDocument> {
    try {
      return await this.#follow(options);
    } catch (error) {
      if (error instanceof BridgeError) error.callId ??= this.id;
      throw error;
    }
  }

  /** What `result` returns or throws for a document that `ending` has given. */
  outcomeOf(call: CallDocument): { result: Result<Data>; error?: BridgeError } {
    const media = call.media.map(({ index, type, name, mime_type, url }) => ({ index, type, name, mimeType: mime_type, url: this.#http.resolve(url) }));
    const files = (call.files ?? []).map((file) => ({ ...file, url: this.#http.resolve(file.url) }));
    const result = new Result<Data>(call.result ?? {}, media, this.#http.textOf(call), call.server_restarted, files);
    if (!call.error) return { result };
    const error = call.error.code === "tool_error" ? new ToolError(call.error, result) : errorOf(call.error);
    error.serverRestarted = call.server_restarted;
    error.callId = this.id;
    return { result, error };
  }

  /** The document is the truth. The stream only adds the steps in between, and says when to look. */
  async #follow(options: WaitOptions): Promise<CallDocument> {
    const { onProgress, onConnection, onDocument, signal } = options;
    let first = this.#first;
    this.#first = undefined;
    if (first && hasEnded(first) && !(onProgress && first.progress)) return first;
    const bell = new Bell();
    const steps = new Steps(onProgress);
    const questions = new Questions(options, bell);
    const streamed = this.#startedHere && (onProgress !== undefined || this.#feed.freeLongPolls === 0);
    const longPolls = !streamed && this.#feed.freeLongPolls > 0 && this.#http.mayHoldConnections() ? 1 : 0;
    this.#feed.freeLongPolls -= longPolls;
    const known = { stale: false };
    if (streamed) for (const step of this.#feed.stepsOf(this.id)) steps.add(step);
    const stop = !streamed ? undefined : this.#feed.listen({
      event: ({ type, data }) => {
        const ours = data !== null && "call_id" in data && data.call_id === this.id && type !== "log";
        if (!ours && type !== "gap") return;
        if (type === "progress") steps.add(data);
        else known.stale = true;
        bell.ring();
      },
    });
    // Only a document that is read once the listening has begun is sure to miss no event.
    if (streamed && first && !hasEnded(first)) first = undefined;
    try {
      for (let after: number | undefined, pause = FIRST_POLL_MS; ; pause *= 2) {
        known.stale = false;
        const call = first ?? (await this.#read(after, { onConnection, signal }));
        first = undefined;
        onDocument?.(call);
        if (hasEnded(call)) {
          questions.withdraw();
          for (let lag; (lag = steps.compare(call.progress, streamed)) > 0; ) await bell.wait(lag, signal);
          return call;
        }
        steps.compare(call.progress, streamed);
        questions.update(call.requests);
        const isAsked = questions.isAsking;
        after = longPolls > 0 && !isAsked ? call.version : undefined;
        if (after !== undefined) continue;
        const due = Date.now() + Math.min(pause, streamed && !isAsked ? STREAMED_POLL_MS : POLL_MS);
        do {
          await bell.wait(due - Date.now(), signal);
          steps.flush();
          if (isAsked) break;
        } while (!known.stale && Date.now() < due);
        await questions.deliver((responses) => this.answer(responses, { signal }));
      }
    } finally {
      stop?.();
      this.#feed.freeLongPolls += longPolls;
      questions.withdraw();
    }
  }

  /** Reads the document, through any outage. Given a version, it waits for the next. */
  async #read(after: number | undefined, { onConnection, signal }: WaitOptions): Promise<CallDocument> {
    const query = after === undefined ? "" : `?wait=30s&after=${after}`;
    for (let outage: Outage | undefined; ; ) {
      try {
        const waits = query !== "" && !outage;
        const response = await this.#http.sendWithin(waits ? 30_000 + SILENCE_MS : SILENCE_MS, this.#path + (waits ? query : ""), signal);
        const call = await this.#http.read<CallDocument>(response, { signal });
        if (outage) onConnection?.(true);
        return call;
      } catch (error) {
        if (!isPassing(error)) throw error;
        if (!outage) onConnection?.(false);
        outage ??= new Outage();
        await outage.endure(error, signal);
      }
    }
  }
}
