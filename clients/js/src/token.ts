import type { TokenOption, TokenProvider } from "./options.js";

/** A token is renewed this long before it expires, or halfway through its life if that is shorter. */
const RENEW_AHEAD_MS = 30_000;

/** Gets the token for each request from the `token` option. One that comes with its expiry is kept until then. */
export class TokenSource implements TokenProvider {
  readonly #option: TokenOption | undefined;
  #kept: { token: string; until: number } | undefined;
  #renewing: Promise<string> | undefined;

  constructor(option: TokenOption | undefined) {
    this.#option = option;
  }

  async get(): Promise<string | undefined> {
    if (typeof this.#option !== "function") return this.#option;
    if (this.#kept && Date.now() < this.#kept.until) return this.#kept.token;
    return (this.#renewing ??= this.#renew(this.#option).finally(() => (this.#renewing = undefined)));
  }

  async replace(refused: string | undefined): Promise<string | undefined> {
    this.discard(refused);
    const token = await this.get();
    return token === refused ? undefined : token;
  }

  /** Has the next request ask for a token, if this one is kept. */
  discard(refused: string | undefined): void {
    if (this.#kept?.token === refused) this.#kept = undefined;
  }

  async #renew(ask: Exclude<TokenOption, string>): Promise<string> {
    const given = await ask();
    if (typeof given !== "object" || given === null) return given;
    if (typeof given.token !== "string") throw new TypeError("the token function must give a token, or { token, expiresAt }");
    const life = given.expiresAt * 1000 - Date.now();
    this.#kept = { token: given.token, until: Date.now() + Math.max(life - RENEW_AHEAD_MS, life / 2) };
    return given.token;
  }
}
