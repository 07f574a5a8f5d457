import { type TemplateResult, html, nothing } from "lit-html";
import { live } from "lit-html/directives/live.js";
import { type FileEncoding, holdsFiles } from "../attachments.js";
import { parseExact, stringify } from "../json.js";
import { type Schema, isObject } from "../schema.js";
import type { JsonObject, Violation } from "../wire.js";
import { type Entry, type Place, entryOf, releaseEmpty, valueOf } from "./entry.js";
import { controlId, formFields } from "./fields.js";

/** All that a form holds. `json` is set while it is edited as JSON. */
export interface Draft {
  entry: Entry;
  json?: string;
}

export interface FormOptions {
  id: string;
  schema: Schema;
  /** What the form starts with, unless there is a draft. */
  values?: JsonObject;
  draft?: Draft;
  encodings?: FileEncoding[];
  toolDescription?: string;
  /** Draws the form again, and then puts the cursor in the control with this id. */
  redraw(focusId?: string): void;
  keep(draft: Draft): void;
  edited?(): void;
}

/** The form of a schema, for a tool's arguments or for an answer. */
export class Form {
  readonly #options: FormOptions;
  readonly #place: Place;
  #draft: Draft;
  #faults: Violation[] = [];

  constructor(options: FormOptions) {
    this.#options = options;
    this.#place = { root: options.schema, schema: { type: "object", ...options.schema }, pointer: "", required: true };
    this.#draft = options.draft ?? { entry: entryOf(options.values, this.#place) };
  }

  get isJson(): boolean {
    return this.#draft.json !== undefined;
  }

  /** What has been entered, and what keeps it from being sent. */
  read(): { values: JsonObject; faults: Violation[] } {
    const faults: Violation[] = [];
    if (this.#draft.json === undefined) return { values: (valueOf(this.#draft.entry, this.#place, faults) ?? {}) as JsonObject, faults };
    try {
      const values = parseExact(this.#draft.json.trim() || "{}");
      if (isObject(values)) return { values, faults };
      faults.push({ pointer: "", message: 'The arguments must be an object, such as {"name": "value"}.' });
    } catch (error) {
      faults.push({ pointer: "", message: (error as Error).message });
    }
    return { values: {}, faults };
  }

  /** The values, or nothing after showing why they cannot be sent. */
  submit(): JsonObject | undefined {
    const { values, faults } = this.read();
    // "Empty" was meant for these values, and the next ones may name another file.
    if (faults.length === 0 && releaseEmpty(this.#draft.entry)) this.#options.keep(this.#draft);
    this.blame(faults);
    return faults.length === 0 ? values : undefined;
  }

  /** Puts each fault beside its field, and the cursor in the first. */
  blame(faults: Violation[]): void {
    this.#faults = faults;
    this.#options.redraw(faults[0] && controlId(this.#options, this.isJson ? "" : faults[0].pointer));
  }

  /** It refuses where the other way of editing would lose something. */
  editAsJson(asJson: boolean): void {
    if (asJson === this.isJson) return;
    const { values, faults } = this.read();
    const unreadable = asJson ? faults.filter(({ message }) => !/^(Fill in|Add an item)/.test(message)) : faults;
    if (holdsFiles(values)) unreadable.push({ pointer: "", message: "JSON cannot hold a file. Remove it first." });
    if (unreadable.length > 0) return this.blame(unreadable);
    this.#draft = asJson ? { entry: this.#draft.entry, json: stringify(values, 2) } : { entry: entryOf(values, this.#place) };
    this.#faults = [];
    this.#changed();
  }

  view(): TemplateResult {
    const { id, encodings = [], toolDescription } = this.#options;
    const unplaced = new Set(this.#faults);
    const takeFault = (pointer: string) => this.#faults.filter((fault) => fault.pointer === pointer && unplaced.delete(fault)).map((fault) => fault.message).join("\n");
    const changed = (focus?: string) => this.#changed(focus);
    const fields = this.isJson ? this.#jsonBox() : formFields({ id, encodings, toolDescription, takeFault, changed }, this.#draft.entry, this.#place);
    // The faults that no field has taken are known only once the fields are drawn, which an iterable waits for.
    function* others(): Generator<unknown> {
      const lines = [...unplaced].map(({ pointer, message }) => (pointer ? `${pointer}: ${message}` : message));
      yield lines.length > 0 ? html`<p class="error" role="alert">${lines.join("\n")}</p>` : nothing;
    }
    return html`<div class="fields">${fields}${others()}</div>`;
  }

  #jsonBox(): TemplateResult {
    const onInput = ({ target }: Event) => {
      this.#draft.json = (target as HTMLTextAreaElement).value;
      this.#changed();
    };
    return html`<textarea id=${this.#options.id} class="code" rows="8" spellcheck="false" autocapitalize="off" aria-label="Arguments as JSON"
      .value=${live(this.#draft.json)} @input=${onInput}></textarea>`;
  }

  #changed(focus?: string): void {
    const stillAtFault = new Set(this.#faults.length > 0 ? this.read().faults.map(({ pointer }) => pointer) : []);
    this.#faults = this.#faults.filter(({ pointer }) => stillAtFault.has(pointer));
    this.#options.keep(this.#draft);
    this.#options.edited?.();
    this.#options.redraw(focus && controlId(this.#options, focus));
  }
}
