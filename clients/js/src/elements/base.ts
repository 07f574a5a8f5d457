import { type TemplateResult, html, nothing, render } from "lit-html";
import { stringify } from "../json.js";
import { type Connection, Session, type User } from "./session.js";
import { styles } from "./styles.js";

/** On a server that renders the page, there is no HTMLElement. */
const Base = globalThis.HTMLElement ?? (Object as unknown as typeof HTMLElement);

/** @internal The package has no lit-html, so none of its types may show. */
export type Drawn = TemplateResult | typeof nothing;

/** @internal */
export function errorView(error: Error | undefined): Drawn {
  return error ? html`<p class="error" part="notice" role="alert">${error.message}</p>` : nothing;
}

/** What the elements share: the bridge's address, the token, and the user whom it stands for. */
export abstract class BridgeElement extends Base {
  protected readonly root = this.attachShadow({ mode: "open" });
  readonly #connection: Connection = {};
  protected readonly session = new Session(this.#connection, () => this.#sessionChanged());
  #user: User | undefined;
  #toldProblem: Error | undefined;
  #isOpen = false;

  constructor() {
    super();
    this.root.adoptedStyleSheets = [styles()];
  }

  /** By default, the bridge that served this module. */
  get url(): string | undefined { return this.#connection.url; }
  set url(url) { this.#move("url", url); }

  get headers(): Connection["headers"] { return this.#connection.headers; }
  set headers(headers) { this.#move("headers", headers); }

  /** A token, or a function that gives one. Set it again, even to the same function, when a user signs in or out. */
  get token(): Connection["token"] { return this.#connection.token; }
  set token(token) {
    this.#connection.token = token ?? undefined;
    if (this.#isOpen) this.session.check();
  }

  connectedCallback(): void {
    // A property that was set before the element was defined hides its accessor.
    for (const [key, value] of Object.entries(this)) {
      if (!(key in Object.getPrototypeOf(this))) continue;
      Reflect.deleteProperty(this, key);
      Reflect.set(this, key, value);
    }
    this.#isOpen = this.hasOwnSession();
    if (this.#isOpen) this.session.check();
    this.draw();
  }

  disconnectedCallback(): void {
    this.#isOpen = false;
    this.session.close();
  }

  attributeChangedCallback(name: string, _old: string | null, value: string | null): void {
    Reflect.set(this, name.replace("-id", "Id"), value ?? undefined);
  }

  protected hasOwnSession(): boolean {
    return true;
  }

  /** Begins the work for a user. It must end with their signal. */
  protected abstract begin(user: User): void;

  /** @internal What the present user sees. */
  protected abstract view(): Drawn;

  /** Fires a DOM event, and gives false if a listener has prevented its default. */
  protected tell(event: string, detail: unknown): boolean {
    return this.dispatchEvent(new CustomEvent(`mcp-${event}`, { detail, bubbles: true, composed: true, cancelable: event === "call" }));
  }

  protected draw(focusId?: string): void {
    const { user, problem, signInProblem } = this.session;
    const withoutUser = problem ? errorView(problem) : html`<p class="empty" part="notice">Loading…</p>`;
    render(html`${errorView(signInProblem)}${user || !this.hasOwnSession() ? this.view() : withoutUser}`, this.root);
    const focused = focusId ? this.root.getElementById(focusId) : null;
    (focused?.matches(".group") ? (focused.querySelector<HTMLElement>("[id][aria-required], .add") ?? focused) : focused)?.focus();
  }

  /** A framework sets an equal object at each render, which must disturb nothing. */
  #move<Key extends "url" | "headers">(key: Key, value: Connection[Key]): void {
    const isSame = stringify(value) === stringify(this.#connection[key]);
    this.#connection[key] = value;
    if (isSame || !this.#isOpen) return;
    this.session.close();
    this.session.check();
    this.draw();
  }

  #sessionChanged(): void {
    const { user, problem } = this.session;
    if (user && user !== this.#user) this.begin((this.#user = user));
    this.draw();
    if (problem && problem !== this.#toldProblem) this.tell("error", (this.#toldProblem = problem));
  }
}
