import { BridgeError, isPassing } from "./errors.js";
import { type Http, segment } from "./http.js";
import type { Abortable } from "./options.js";
import { returnedAnswer, settleAnswer, takeOffers } from "./sign-in.js";
import type { Account } from "./wire.js";

/** The caller's keys and accounts at the servers that want them. */
export class Accounts {
  readonly #http: Http;

  /** Use `Bridge.accounts`. */
  constructor(http: Http) {
    this.#http = http;
  }

  async list({ signal }: Abortable = {}): Promise<Account[]> {
    return (await this.#http.json<{ accounts: Account[] }>("/accounts", { signal })).accounts;
  }

  /** Gives the link at which the user signs in. */
  async link(server: string, { signal }: Abortable = {}): Promise<string> {
    return (await this.#http.json<{ url: string }>(`/accounts/${segment(server)}`, { method: "POST", repeatable: true, signal })).url;
  }

  /** Sets the caller's keys by their names, and leaves the others. An empty one is removed. */
  setSecrets(server: string, secrets: Record<string, string>, { signal }: Abortable = {}): Promise<Account> {
    return this.#http.json(`/accounts/${segment(server)}`, { method: "PUT", body: JSON.stringify({ secrets }), signal });
  }

  /** Removes the caller's account and keys. */
  async disconnect(server: string, { signal }: Abortable = {}): Promise<void> {
    await this.#http.json(`/accounts/${segment(server)}`, { method: "DELETE", signal });
  }

  /** Opens a sign-in link in a new window, which comes back to this page for `finish`. Call it from a click. */
  async open(link: string | Promise<string>): Promise<void> {
    // The window must open in the click. Unlike noopener, this gives it a copy of the page's sessionStorage, where its token may be.
    const opened = open("", "_blank");
    if (opened) opened.opener = null;
    try {
      const url = new URL(await link);
      if (!/^https?:$/.test(url.protocol)) throw new TypeError("a sign-in link must start with http:// or https://");
      url.searchParams.set("return", location.href);
      takeOffers((answer) => this.#connect(answer));
      (opened ?? window).location.href = url.href;
    } catch (error) {
      opened?.close();
      throw error;
    }
  }

  /**
   * Call it as the page loads. If a sign-in has come back to the page, it connects the account and closes the window.
   * After a failure for lack of a token or a connection, it can be called again.
   */
  async finish(): Promise<Account | undefined> {
    const answer = returnedAnswer();
    if (answer === undefined) return undefined;
    try {
      const account = await this.#connect(answer);
      settleAnswer();
      close();
      return account;
    } catch (error) {
      const mayWorkLater = !(error instanceof BridgeError) || error.status === 401 || isPassing(error);
      if (!mayWorkLater) settleAnswer();
      throw error;
    }
  }

  #connect(answer: string): Promise<Account> {
    return this.#http.json("/sign-in/finish", { method: "POST", body: JSON.stringify({ answer }), repeatable: true });
  }
}
