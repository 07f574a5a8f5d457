import { html, nothing } from "lit-html";
import { live } from "lit-html/directives/live.js";
import type { Accounts } from "../accounts.js";
import type { Account, Secret } from "../wire.js";
import { type Drawn, errorView } from "./base.js";

export interface KeyFormOptions {
  accounts: Accounts;
  server: string;
  redraw(): void;
  saved(account: Account): void;
  /** What the second button says and does. */
  other: { label: string; act(): void };
}

/** The form for a user's keys at one server. What is typed goes straight to the bridge, and is kept nowhere else. */
export class KeyForm {
  readonly #options: KeyFormOptions;
  readonly #typed = new Map<string, string>();
  #secrets: Secret[] | undefined;
  #problem: Error | undefined;
  #isSaving = false;

  /** Without `secrets`, it reads them from the bridge. */
  constructor(options: KeyFormOptions, secrets?: Secret[]) {
    this.#options = options;
    this.#secrets = secrets;
    if (!secrets) void this.#load();
  }

  view(): Drawn {
    const { other } = this.#options;
    const [label, act] = this.#secrets ? ["Save", () => this.#save()] : ["Try again", () => this.#load()];
    const onKey = (event: KeyboardEvent) => event.key === "Enter" && event.target instanceof HTMLInputElement && void this.#save();
    return html`<div class="fields" part="keys" @keydown=${onKey}>
      ${this.#secrets?.map((secret) => this.#fieldView(secret))}
      ${errorView(this.#problem)}
      <div class="actions">
        ${this.#secrets || this.#problem ? html`<button type="button" class="primary" aria-disabled=${this.#isSaving} @click=${act}>${label}</button>` : nothing}
        <button type="button" @click=${other.act}>${other.label}</button>
      </div>
    </div>`;
  }

  /** The id of the field that takes the focus when a user opens the form. */
  get firstId(): string | undefined {
    const [first] = this.#secrets ?? [];
    return first && this.#idOf(first.name);
  }

  #idOf(name: string): string {
    return `secret:${encodeURIComponent(this.#options.server)}:${name}`;
  }

  #fieldView({ name, title, description, optional, sensitive, set }: Secret): Drawn {
    const id = this.#idOf(name);
    const take = (text: string) => this.#typed.set(name, text);
    // An <input> would drop the line breaks of a pasted certificate.
    const onPaste = (event: ClipboardEvent) => {
      const pasted = event.clipboardData?.getData("text").trim() ?? "";
      if (!pasted.includes("\n")) return;
      event.preventDefault();
      take(pasted);
      this.#options.redraw();
    };
    return html`<div class="field" part="field">
      <div class="name"><label for=${id}>${title}</label>${optional || set ? nothing : html`<span class="required">required</span>`}</div>
      <input id=${id} type=${sensitive ? "password" : "text"} autocomplete="off" spellcheck="false" aria-describedby="${id}:help"
        placeholder=${set ? "Set. Leave this blank to keep it." : ""} .value=${live(this.#typed.get(name)?.replace(/[\r\n]/g, "") ?? "")}
        @input=${({ target }: Event) => take((target as HTMLInputElement).value)} @paste=${onPaste}>
      <p id="${id}:help" class="muted">${withLinks(withoutMarkup(description))}</p>
    </div>`;
  }

  async #load(): Promise<void> {
    const { accounts, server } = this.#options;
    await this.#attempt(async () => {
      this.#secrets = (await accounts.list()).find((account) => account.server === server)?.secrets;
      if (!this.#secrets) throw new Error(`${server} no longer takes a key.`);
    });
  }

  async #save(): Promise<void> {
    const { accounts, server, saved } = this.#options;
    const given = [...this.#typed].filter(([, value]) => value.trim());
    const isGiven = ({ name }: Secret) => given.some(([other]) => other === name);
    const lacking = this.#secrets?.find((secret) => !secret.optional && !secret.set && !isGiven(secret)) ?? (given.length === 0 ? this.#secrets?.[0] : undefined);
    if (this.#isSaving) return;
    this.#isSaving = true;
    await this.#attempt(async () => {
      if (lacking) throw new Error(`Fill in ${lacking.title}.`);
      const account = await accounts.setSecrets(server, Object.fromEntries(given));
      this.#typed.clear();
      this.#secrets = account.secrets;
      saved(account);
    });
  }

  async #attempt(work: () => Promise<void>): Promise<void> {
    this.#problem = await work().then(() => undefined, (error: Error) => error);
    this.#isSaving = false;
    this.#options.redraw();
  }
}

/** LibreChat's descriptions are HTML. Other text in angle brackets, such as `<your site>`, is kept. */
function withoutMarkup(text: string): string {
  if (!/<\/(a|b|i|p|em|strong|code|li)>|<br\s*\/?>/i.test(text)) return text;
  return text
    .replace(/<a\s[^>]*?href=["']?(https?:[^\s"'>]+)[^>]*>(.*?)<\/a>/gis, (_, url, label) => (label === url ? url : `${label} (${url})`))
    .replace(/<\/?(br|p|ul|ol|li)(\s[^>]*|\/)?>/gi, " ")
    .replace(/<\/?(a|b|i|em|strong|code)(\s[^>]*)?>/gi, "")
    .replaceAll("&amp;", "&");
}

/** A description usually says where to make a key. */
function withLinks(text: string): unknown[] {
  return text.split(/(https?:\/\/[^\s<>"')]*[^\s<>"').,;])/).map((part, i) => (
    i % 2 ? html`<a href=${part} target="_blank" rel="noopener noreferrer">${part}</a>` : part));
}
