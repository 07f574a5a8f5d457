import { html } from "lit-html";
import type { Account } from "../wire.js";
import type { Drawn } from "./base.js";
import { KeyForm, type KeyFormOptions } from "./key-form.js";

/** Lets a user replace their key from where a call has failed. */
export class KeyRepair {
  readonly #options: Omit<KeyFormOptions, "other">;
  #form: KeyForm | undefined;
  #isSaved = false;

  constructor(options: Omit<KeyFormOptions, "other">) {
    this.#options = options;
  }

  view(): Drawn {
    return this.#form?.view() ?? html`<div class="actions">
      <button type="button" @click=${() => this.#open()}>Change key for ${this.#options.server}</button>
      <span class="muted" role="status">${this.#isSaved ? "Your key is saved. Try again." : ""}</span>
    </div>`;
  }

  #open(): void {
    const saved = (account: Account) => {
      this.#isSaved = true;
      this.#show(undefined);
      this.#options.saved(account);
    };
    this.#show(new KeyForm({ ...this.#options, saved, other: { label: "Cancel", act: () => this.#show(undefined) } }));
  }

  #show(form: KeyForm | undefined): void {
    this.#form = form;
    this.#options.redraw();
  }
}
