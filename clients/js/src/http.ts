import { BridgeError, UnavailableError, errorOf, isPassing, networkError } from "./errors.js";
import type { BridgeOptions, TokenProvider } from "./options.js";
import { parseJson } from "./result.js";
import { TokenSource } from "./token.js";
import { backOff } from "./waiting.js";
import type { Problem } from "./wire.js";

/** A longer Retry-After is left to the caller. */
const LONGEST_RETRY_AFTER_S = 60;

export interface Request {
  method?: "POST" | "PUT" | "DELETE";
  headers?: Record<string, string>;
  body?: string | Blob;
  signal?: AbortSignal;
  /** Ends the retries, but lets a request in flight finish. */
  lastTry?: AbortSignal;
  /** Set for a POST that does no harm when it arrives twice. */
  repeatable?: boolean;
  /** A failing status whose body, unless it is a problem document, is the answer. */
  tolerate?: number;
}

/** Sends requests to one bridge. */
export class Http {
  readonly url: string;
  readonly #options: BridgeOptions;
  readonly #tokens: TokenProvider;
  readonly #texts = new WeakMap<object, string>();

  constructor(options: BridgeOptions) {
    const given = options.url ?? defaultUrl();
    const url = new URL(given, globalThis.location?.href);
    if (!/^https?:$/.test(url.protocol)) throw new TypeError(`the bridge's url must start with http:// or https://, unlike ${given}`);
    this.url = url.origin + url.pathname.replace(/\/+$/, "");
    this.#options = options;
    this.#tokens = isProvider(options.token) ? options.token : new TokenSource(options.token);
  }

  /** Without --public-url, the bridge gives paths that lack a proxy's prefix. */
  resolve(url: string): string {
    return url.startsWith("/") ? this.url + url : url;
  }

  /** The text that a reply was parsed from. */
  textOf(reply: object): string | undefined {
    return this.#texts.get(reply);
  }

  /** Over HTTP/1.1, a browser gives all its tabs together six connections to a host, so none may keep one waiting. */
  mayHoldConnections(): boolean {
    if (!("document" in globalThis || "WorkerGlobalScope" in globalThis)) return true;
    const timings = performance.getEntriesByType("resource") as PerformanceResourceTiming[];
    const protocols = timings.filter(({ name }) => name.startsWith(`${this.url}/`)).map((timing) => timing.nextHopProtocol);
    return protocols.length > 0 && protocols.every((protocol) => /^h[23]/.test(protocol));
  }

  async json<T>(path: string, request: Request = {}): Promise<T> {
    const signal = request.lastTry ?? request.signal;
    const repeatable = request.method !== "POST" || request.repeatable;
    for (let failures = 0; ; failures++) {
      signal?.throwIfAborted();
      try {
        return await this.read<T>(await this.send(path, request), request);
      } catch (error) {
        if (!isPassing(error) || !(repeatable || error instanceof UnavailableError)) throw error;
        await this.beforeRetry(failures, error, signal);
      }
    }
  }

  /** Waits for the next try, or throws the error if there is to be none. */
  async beforeRetry(failures: number, error: BridgeError, signal?: AbortSignal): Promise<void> {
    if (failures >= (this.#options.retries ?? 3) || (error.retryAfter ?? 0) > LONGEST_RETRY_AFTER_S) throw error;
    await backOff(failures, error, signal);
  }

  async send(path: string, request: Request): Promise<Response> {
    const token = await this.#tokens.get();
    const response = await this.#sendWith(token, path, request);
    const renewed = response.status === 401 && (await this.#tokens.replace(token));
    if (!renewed) return response;
    await response.body?.cancel();
    return this.#sendWith(renewed, path, request);
  }

  /** A GET that fails as a lost connection does, unless its reply begins in time. */
  async sendWithin(ms: number, path: string, signal?: AbortSignal): Promise<Response> {
    const silence = new AbortController();
    const timer = setTimeout(() => silence.abort(networkError(this.url, "it does not answer")), ms);
    try {
      return await this.send(path, { signal: AbortSignal.any(signal ? [signal, silence.signal] : [silence.signal]) });
    } finally {
      clearTimeout(timer);
    }
  }

  #sendWith(bearer: string | undefined, path: string, { method, headers: own, body, signal, lastTry }: Request): Promise<Response> {
    // The token may have taken any time to come.
    lastTry?.throwIfAborted();
    const { credentials, fetch: send = fetch } = this.#options;
    const headers = new Headers(this.#options.headers);
    for (const [name, value] of Object.entries({ Accept: "application/json", ...own })) headers.set(name, value);
    if (typeof body === "string") headers.set("Content-Type", "application/json");
    if (bearer) headers.set("Authorization", `Bearer ${bearer}`);
    return this.#overNetwork(send(this.url + path, { method: method ?? "GET", headers, body, signal, credentials }), signal);
  }

  async read<T>(response: Response, { signal, tolerate }: Request): Promise<T> {
    const { ok, status } = response;
    if (status === 204) return undefined as T;
    const text = await this.#overNetwork(response.text(), signal);
    const body = parseJson(text, this.#options.parse) as Partial<Problem> | undefined;
    if (body instanceof Object) this.#texts.set(body, text);
    const isProblem = typeof body?.code === "string" && typeof body.detail === "string";
    if (body && (ok || (status === tolerate && !isProblem))) return body as T;
    const detail = `${this.url} answered ${status}, but not as a bridge does: check the url, and any proxy on the way`;
    const error: BridgeError = errorOf(isProblem ? { ...(body as Problem), status } : { code: "unexpected_reply", status, detail });
    error.retryAfter = secondsUntil(response.headers.get("Retry-After"));
    throw error;
  }

  async #overNetwork<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
    try {
      return await work;
    } catch (cause) {
      signal?.throwIfAborted();
      throw networkError(this.url, cause);
    }
  }
}

function isProvider(token: BridgeOptions["token"]): token is TokenProvider {
  return typeof token === "object" && token !== null && "get" in token;
}

function secondsUntil(retryAfter: string | null): number | undefined {
  if (!retryAfter) return undefined;
  const seconds = /^\d+$/.test(retryAfter) ? Number(retryAfter) : (Date.parse(retryAfter) - Date.now()) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(0, seconds);
}

function defaultUrl(): string {
  const servedBy = /^(https?:[^?#]*)\/client\.js([?#]|$)/.exec(import.meta.url)?.[1];
  return servedBy ?? globalThis.location?.origin ?? "http://127.0.0.1:7557";
}

/** Escapes a name or an id. It refuses those that would turn the path into another route's. */
export function segment(name: string): string {
  if (typeof name !== "string" || /^\.{0,2}$/.test(name)) throw new TypeError(`${JSON.stringify(name)} is not a name or an id`);
  return encodeURIComponent(name);
}

/** Node draws UUIDs from a pool of random bytes, which is quicker than asking for new ones at each call. */
export function randomKey(): string {
  return crypto.randomUUID?.() ?? randomId();
}

/** Unlike crypto.randomUUID, this works on pages without HTTPS. */
export function randomId(): string {
  return hex(crypto.getRandomValues(new Uint8Array(16)));
}

export function hex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
