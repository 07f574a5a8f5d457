import type { Answer, CallDocument, JsonObject, MintedToken, Progress, Violation } from "./wire.js";

type Token = string | Pick<MintedToken, "token" | "expiresAt">;

/** Gives the token of each request. */
export interface TokenProvider {
  get(): Promise<string | undefined>;
  /** Gives another token than one that the bridge has refused, if there is another. */
  replace(refused: string | undefined): Promise<string | undefined>;
}

export type TokenOption = string | (() => Token | Promise<Token>);

export interface BridgeOptions {
  /** With any path prefix. By default the bridge that served this module, else the page's origin, else http://127.0.0.1:7557. */
  url?: string;
  /** A function that gives a string is asked before each request. One that gives a minted token is asked when that runs out. */
  token?: TokenOption | TokenProvider;
  headers?: Record<string, string>;
  fetch?: typeof fetch;
  /** Reads replies in place of the client's own JSON parser. */
  parse?: (text: string) => unknown;
  credentials?: "omit" | "same-origin" | "include";
  /** How often a request that is safe to repeat is repeated. 3 by default. */
  retries?: number;
  /** Names this client's event stream. Random by default. */
  connectionId?: string;
}

export interface Abortable {
  signal?: AbortSignal;
}

export interface StartOptions extends Abortable {
  /** A repeat with this key gives the first call's outcome, and runs nothing. Random by default. */
  idempotencyKey?: string;
  /** @internal Keeps the call from being sent. Unlike `signal`, it leaves a request in flight alone. */
  lastTry?: AbortSignal;
}

export interface Question {
  key: string;
  message: string;
  /** The JSON Schema of the form to fill in. */
  requestedSchema?: JsonObject;
  /** In place of a form, a page that the tool wants the user to visit. */
  url?: string;
  /** Set when the bridge itself asks: for a sign-in or the user's keys at `server`, or for the approval of this call. */
  kind?: "sign-in" | "secrets" | "approval";
  server?: string;
  /** Why the last answer was refused. The pointers start at the answer's content. */
  errors?: Violation[];
}

export interface WaitOptions extends Abortable {
  onProgress?(progress: Progress): void;
  /** Gets the call's document each time that it is read. */
  onDocument?(call: CallDocument): void;
  /** Waits through the call's questions, which somebody else answers, such as the user's page. */
  answeredElsewhere?: boolean;
  /** Told when the bridge falls out of reach, and when it is back. The wait goes on meanwhile. */
  onConnection?(connected: boolean): void;
  /** The signal aborts when the question no longer needs an answer. */
  onInput?(question: Question, signal: AbortSignal): Answer | Promise<Answer>;
}

export interface CallOptions extends StartOptions, WaitOptions {}

export interface EventOptions extends Abortable {
  /** The stream's id. By default this client's. */
  id?: string;
  lastEventId?: string;
}
