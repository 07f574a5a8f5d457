import { Bridge } from "../bridge.js";
import { AuthError } from "../errors.js";
import type { BridgeOptions, TokenOption, TokenProvider } from "../options.js";
import { TokenSource } from "../token.js";
import { backOff } from "../waiting.js";
import type { Identity } from "../wire.js";
import { Memory, connectionOfTab } from "./memory.js";

/** How long the last user stays in view while a new token is checked. A renewal is usually quicker, and so disturbs nothing. */
const CHECK_GRACE_MS = 2000;

export interface Connection {
  url?: string;
  token?: TokenOption;
  headers?: Record<string, string>;
}

/** Somebody whom the bridge has named. Their client sends no token but their own. */
export interface User {
  identity: Identity;
  client: BridgeOptions & { token: TokenProvider };
  bridge: Bridge;
  memory: Memory;
  /** Aborts when the element is no longer theirs. */
  signal: AbortSignal;
}

/** Knows whose an element is. Each new token is checked with the bridge before a request uses it. */
export class Session {
  /** Why nobody is known to be signed in. */
  problem: Error | undefined;
  /** Why the sign-in that has come back to this window has connected nothing. */
  signInProblem: Error | undefined;
  /** Settles with the first try of the latest check. */
  checked: Promise<void> = Promise.resolve();
  readonly #connection: Connection;
  readonly #changed: () => void;
  #tokens = new TokenSource(undefined);
  #checking = new AbortController();
  #graceTimer: ReturnType<typeof setTimeout> | undefined;
  #isOverdue = false;
  #present: { user: User; token: string | undefined; leave: AbortController } | undefined;

  constructor(connection: Connection, changed: () => void) {
    this.#connection = connection;
    this.#changed = changed;
  }

  /** There is none while a token that was set anew is in doubt. If it proves to be theirs, they go on where they were. */
  get user(): User | undefined {
    return this.problem || this.#isOverdue ? undefined : this.#present?.user;
  }

  /** Finds out whose the token is, and keeps trying. */
  check(): void {
    this.#checking.abort();
    const { signal } = (this.#checking = new AbortController());
    this.#tokens = new TokenSource(this.#connection.token);
    if (this.#present) this.#graceTimer ??= setTimeout(() => this.#hideUser(), CHECK_GRACE_MS);
    // Several settings usually change at once.
    this.checked = new Promise((tried) => {
      queueMicrotask(() => void this.#keepChecking(signal, tried).catch(() => {}).finally(tried));
    });
  }

  /** Stops all work, and keeps what the user has in the tab. */
  close(): void {
    this.#checking.abort();
    this.#tokens = new TokenSource(undefined);
    this.#present?.leave.abort();
    this.#present = this.problem = undefined;
    this.#endGrace();
  }

  /** A token function may wait for as long as nobody is signed in. */
  #hideUser(): void {
    this.#isOverdue = true;
    this.#present?.user.memory.withdraw();
    this.#changed();
  }

  #endGrace(): void {
    clearTimeout(this.#graceTimer);
    this.#graceTimer = undefined;
    this.#isOverdue = false;
  }

  async #keepChecking(signal: AbortSignal, tried: () => void): Promise<void> {
    for (let failures = 0; ; await backOff(failures++, undefined, signal)) {
      signal.throwIfAborted();
      try {
        await this.#verifiedToken(signal);
        return this.#confirm();
      } catch (error) {
        signal.throwIfAborted();
        this.#doubt(error as Error);
        tried();
        if (error instanceof AuthError && typeof this.#connection.token !== "function") return;
      }
    }
  }

  #confirm(): void {
    const user = this.#present?.user;
    if (this.problem || this.#isOverdue) user?.memory.restore();
    this.problem = undefined;
    this.#endGrace();
    this.#changed();
    const settle = (failure?: Error) => {
      if (failure === this.signInProblem) return;
      this.signInProblem = failure;
      this.#changed();
    };
    user?.bridge.accounts.finish().then((account) => account && settle(), settle);
  }

  #doubt(error: Error): void {
    this.#present?.user.memory.withdraw();
    if (error instanceof AuthError) this.#dismiss();
    if (error.message === this.problem?.message) return;
    this.problem = error;
    this.#changed();
  }

  #dismiss(): void {
    this.#present?.leave.abort();
    this.#present?.user.memory.clear();
    this.#present = undefined;
  }

  /** Gives a token once the present user is its owner. */
  async #verifiedToken(signal: AbortSignal): Promise<string | undefined> {
    for (;;) {
      signal.throwIfAborted();
      const tokens = this.#tokens;
      const token = await tokens.get().catch(explainTokenFailure);
      if (tokens !== this.#tokens) continue;
      if (this.#present && token === this.#present.token) return token;
      const identity = await this.#identify(tokens, token);
      if (tokens !== this.#tokens) continue;
      this.#admit(identity, token);
      return token;
    }
  }

  async #identify(tokens: TokenSource, token: string | undefined): Promise<Identity> {
    const { url, headers } = this.#connection;
    try {
      return await new Bridge({ url, headers, token, retries: 0 }).me();
    } catch (error) {
      if (error instanceof AuthError) tokens.discard(token);
      throw error;
    }
  }

  #admit(identity: Identity, token: string | undefined): void {
    if (identity.principal === this.#present?.user.identity.principal) {
      this.#present.token = token;
      return;
    }
    this.#dismiss();
    const leave = new AbortController();
    this.#present = { user: this.#newUser(identity, leave.signal), token, leave };
    this.#present.user.memory.clearOthers();
    this.#changed();
  }

  #newUser(identity: Identity, signal: AbortSignal): User {
    const get = async () => {
      const token = await this.#verifiedToken(signal);
      signal.throwIfAborted();
      return token;
    };
    const replace = async (refused: string | undefined) => {
      this.#tokens.discard(refused);
      const token = await get();
      return token === refused ? undefined : token;
    };
    const { url, headers } = this.#connection;
    // The tracker repeats requests itself, since it must know whether one may have arrived.
    const client = { url, headers, token: { get, replace }, connectionId: connectionOfTab(), retries: 0 };
    const bridge = new Bridge(client);
    return { identity, client, bridge, signal, memory: new Memory(bridge.url, identity.principal) };
  }
}

/** What a token function throws is seldom meant for users. */
function explainTokenFailure(cause: unknown): never {
  throw new Error("The page could not get a token for you. You may have to sign in again.", { cause });
}
