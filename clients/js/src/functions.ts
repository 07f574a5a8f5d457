import { type BackgroundCall, hasEnded } from "./call.js";
import { AuthError, BridgeError, isPassing } from "./errors.js";
import { type Http, hex, segment } from "./http.js";
import type { Abortable, CallOptions } from "./options.js";
import { type Starter, abandon } from "./starter.js";
import type { CallDocument, Excerpt, FunctionFormats } from "./wire.js";

const DEFAULT_LENGTH = 20_000;
/** Some models count their tool calls afresh in each chat, as in call_0. Such an id would bring back another chat's result. */
const COUNTED_ID = /(^|[_:.-])\d{1,6}$/;
/** What the bridge and a header take as a key. Some gateways put a model's whole signature into the id. */
const FITTING_ID = /^[!-~]{0,255}$/;

export interface FunctionQuery<Format> extends Abortable {
  /** Whose form the definitions have. "openai" by default. */
  format?: Format;
  /** Only the tools that match these words. */
  q?: string;
}

export interface FunctionCallOptions extends Omit<CallOptions, "idempotencyKey" | "answeredElsewhere"> {
  /** The model's id of this tool call. A repeat with it runs nothing. */
  toolCallId?: string;
  /** The most characters of the result to give. 20,000 by default. */
  maxLength?: number;
  /** Gets the id for `<mcp-call>`, as soon as the bridge has accepted the call. */
  onStart?(callId: string): void;
}

/** The caller's tools, as a model takes them. */
export class Functions {
  readonly #http: Http;
  readonly #starter: Starter;

  /** Use `Bridge.functions`. */
  constructor(http: Http, starter: Starter) {
    this.#http = http;
    this.#starter = starter;
  }

  /** The list has one more function, with which the model reads on in a result that was cut. */
  list<Format extends keyof FunctionFormats = "openai">({ format, q, signal }: FunctionQuery<Format> = {}): Promise<FunctionFormats[Format][]> {
    const query = new URLSearchParams({ maxLength: String(DEFAULT_LENGTH), ...(format && { format }), ...(q && { q }) });
    return this.#http.json(`/functions?${query}`, { signal });
  }

  /**
   * Runs what a model has asked for. A failure that the model should hear of is an excerpt too, with `isError`.
   * Without `onInput`, a question waits for somebody else's answer. Aborting cancels the call.
   */
  async call(name: string, args: unknown, options: FunctionCallOptions = {}): Promise<Excerpt> {
    const { toolCallId = "", maxLength = DEFAULT_LENGTH, signal } = options;
    const idempotencyKey = await keyOf(toolCallId);
    let call: BackgroundCall | undefined;
    try {
      const path = `/functions/${segment(name)}?maxLength=${maxLength}`;
      const first: CallDocument | RawExcerpt = await this.#starter.start(path, args, { idempotencyKey, signal });
      if ("text" in first) return { ...excerptOf(first), callId: undefined };
      call = this.#starter.callOf(first.id, { idempotencyKey }, first);
      options.onStart?.(call.id);
      if (!hasEnded(first)) await call.ending({ ...options, answeredElsewhere: !options.onInput });
      return await this.excerpt(call.id, { maxLength, signal });
    } catch (error) {
      if (call && (signal?.aborted || !isPassing(error))) await abandon(call);
      const isForTheModel = !call && error instanceof BridgeError && error.status > 0 && !(error instanceof AuthError);
      if (!isForTheModel) throw error;
      return { text: error.message, images: [], isError: true };
    }
  }

  /** The start of an ended call's result. */
  async excerpt(callId: string, { maxLength = DEFAULT_LENGTH, signal }: { maxLength?: number } & Abortable = {}): Promise<Excerpt> {
    return excerptOf(await this.#http.json(`/calls/${segment(callId)}/excerpt?maxLength=${maxLength}`, { signal }));
  }
}

async function keyOf(toolCallId: string): Promise<string | undefined> {
  if (COUNTED_ID.test(toolCallId)) return undefined;
  if (FITTING_ID.test(toolCallId)) return toolCallId;
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(toolCallId));
  return hex(new Uint8Array(digest));
}

interface RawExcerpt {
  call_id: string;
  text: string;
  images: { mime_type: string; data: string }[];
  is_error: boolean;
}

function excerptOf(raw: RawExcerpt): Excerpt {
  const images = raw.images.map(({ mime_type, data }) => ({ mimeType: mime_type, data }));
  return { callId: raw.call_id, text: raw.text, images, isError: raw.is_error };
}
