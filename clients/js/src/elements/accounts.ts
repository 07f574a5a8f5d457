import { html, nothing } from "lit-html";
import { repeat } from "lit-html/directives/repeat.js";
import { stringify } from "../json.js";
import { Bell } from "../waiting.js";
import type { Account } from "../wire.js";
import { BridgeElement, type Drawn, errorView } from "./base.js";
import { KeyForm } from "./key-form.js";
import type { User } from "./session.js";

/** How often the list is read: at rest, and while a sign-in is open in another window. */
const RECHECK_MS = 10_000;
const SIGNING_IN_MS = 1000;

const editId = (server: string) => `edit:${encodeURIComponent(server)}`;

/** `<mcp-accounts>`: a user connects, changes and removes their keys and accounts. */
export class McpAccounts extends BridgeElement {
  static readonly observedAttributes = ["server", "url", "token"];
  #server: string | undefined;
  #list: AccountList | undefined;
  #listing = new AbortController();
  #sharedUser: User | undefined;

  /** Shows only this server, with its form open. */
  get server(): string | undefined { return this.#server; }
  set server(server) {
    this.#server = server;
    if (this.isConnected) this.draw();
  }

  /** @internal How `<mcp-tool>` shares its user. */
  set user(user: User) {
    if (user === this.#sharedUser) return;
    this.#sharedUser = user;
    if (this.isConnected) this.begin(user);
  }

  override connectedCallback(): void {
    super.connectedCallback();
    if (this.#sharedUser) this.begin(this.#sharedUser);
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#listing.abort();
  }

  protected override hasOwnSession(): boolean {
    return !this.#sharedUser;
  }

  protected begin(user: User): void {
    this.#listing.abort();
    this.#listing = new AbortController();
    const signal = AbortSignal.any([user.signal, this.#listing.signal]);
    this.#list = new AccountList({ ...user, signal }, (focusId) => this.draw(focusId), (event, detail) => this.tell(event, detail));
  }

  /** @internal */
  protected view(): Drawn {
    return this.#list?.view(this.#server) ?? nothing;
  }
}

/** One user's accounts. */
class AccountList {
  readonly #user: User;
  readonly #redraw: (focusId?: string) => void;
  readonly #tell: (event: string, detail: unknown) => void;
  readonly #bell = new Bell();
  /** The open forms by their servers. One that has been closed is undefined. */
  readonly #forms = new Map<string, KeyForm | undefined>();
  #accounts: Account[] | undefined;
  #listProblem: Error | undefined;
  #actProblem: Error | undefined;
  #signingInto: string | undefined;

  constructor(user: User, redraw: (focusId?: string) => void, tell: (event: string, detail: unknown) => void) {
    this.#user = user;
    this.#redraw = redraw;
    this.#tell = tell;
    addEventListener("mcp-account", () => this.#bell.ring(), { signal: user.signal });
    this.#keepReading().catch(() => {});
  }

  view(only: string | undefined): Drawn {
    const shown = this.#accounts?.filter(({ server }) => !only || server === only);
    const [named] = only && shown ? shown : [];
    if (named?.secrets && !this.#forms.has(named.server)) this.#openForm(named);
    const emptiness = shown ? "No server needs a key or an account of yours." : "Loading…";
    return html`${errorView(this.#actProblem ?? this.#listProblem)}
      ${shown?.length || this.#listProblem || (only && shown) ? nothing : html`<p class="empty" part="notice">${emptiness}</p>`}
      <div class="fields">${repeat(shown ?? [], ({ server }) => server, (account) => this.#accountView(account))}</div>`;
  }

  #accountView(account: Account): Drawn {
    const { server, state, secrets, signedIn } = account;
    const { accounts } = this.#user.bridge;
    const form = this.#forms.get(server);
    const hasKey = secrets?.some(({ set }) => set);
    const isSignedIn = signedIn ?? (!secrets && state === "connected");
    const button = (label: string, act: () => unknown) => html`<button type="button" @click=${() => this.#act(act)}>${label}</button>`;
    const edit = () => {
      this.#actProblem = undefined;
      this.#redraw(this.#openForm(account).firstId);
    };
    const signIn = () => accounts.open(accounts.link((this.#signingInto = server)));
    return html`<section class="card" part="account" aria-label=${server}>
      <header>
        <h3>${server}</h3>
        <span role="status"><span class="badge ${state === "connected" ? "completed" : ""}">${state === "connected" ? state : "not connected"}</span></span>
        ${secrets && !form ? html`<button type="button" id=${editId(server)} @click=${edit}>${hasKey ? "Change key" : "Enter key"}</button>` : nothing}
        ${(!secrets || signedIn === false) && !isSignedIn ? button("Sign in", signIn) : nothing}
        ${hasKey || isSignedIn ? button("Remove", () => accounts.disconnect(server)) : nothing}
      </header>
      ${form?.view() ?? nothing}
    </section>`;
  }

  #openForm({ server, secrets }: Account): KeyForm {
    const close = () => this.#act(() => this.#forms.set(server, undefined), editId(server));
    const options = { accounts: this.#user.bridge.accounts, server, redraw: this.#redraw, other: { label: "Cancel", act: close } };
    const saved = (account: Account) => {
      this.#accounts = this.#accounts?.map((other) => (other.server === server ? account : other));
      this.#tell("account", account);
      void close();
    };
    const form = new KeyForm({ ...options, saved }, secrets);
    this.#forms.set(server, form);
    return form;
  }

  async #act(act: () => unknown, focusId?: string): Promise<void> {
    try {
      this.#actProblem = undefined;
      await act();
    } catch (error) {
      this.#actProblem = error as Error;
      this.#tell("error", error);
    }
    this.#redraw(focusId);
    this.#bell.ring();
  }

  async #keepReading(): Promise<void> {
    const { signal } = this.#user;
    for (;;) {
      if (!this.#accounts || !document.hidden) await this.#read();
      await this.#bell.wait(this.#signingInto || this.#listProblem ? SIGNING_IN_MS : RECHECK_MS, signal);
    }
  }

  async #read(): Promise<void> {
    const { bridge, signal } = this.#user;
    const before = { accounts: this.#accounts, problem: this.#listProblem };
    try {
      this.#accounts = await bridge.accounts.list({ signal });
      this.#listProblem = undefined;
    } catch (error) {
      signal.throwIfAborted();
      this.#listProblem = error as Error;
    }
    this.#redraw();
    if (this.#listProblem && this.#listProblem.message !== before.problem?.message) this.#tell("error", this.#listProblem);
    for (const account of before.accounts ? (this.#accounts ?? []) : []) {
      if (before.accounts?.some((earlier) => stringify(earlier) === stringify(account))) continue;
      if (account.server === this.#signingInto) this.#signingInto = undefined;
      this.#tell("account", account);
    }
  }
}
