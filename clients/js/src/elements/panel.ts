import { html, nothing } from "lit-html";
import { keyed } from "lit-html/directives/keyed.js";
import type { FileEncoding } from "../attachments.js";
import { BridgeError, InvalidArgumentsError } from "../errors.js";
import { parseExact, stringify } from "../json.js";
import type { JsonObject, Tool } from "../wire.js";
import { type Drawn, errorView } from "./base.js";
import { type Embedding, titleOf } from "./call-view.js";
import { definitionsOf } from "./definition.js";
import { type Draft, Form } from "./form.js";
import { asksForPassword } from "./memory.js";
import { onPress, onShortcut } from "./press.js";
import { Runs } from "./runs.js";
import type { User } from "./session.js";

export type Presets = JsonObject | string | undefined;

export interface PanelOptions {
  user: User;
  name: string;
  place: string;
  presets: Presets;
  root: ShadowRoot;
  signal: AbortSignal;
  redraw(focusId?: string): void;
  /** Fires a DOM event, and gives false if a listener has prevented its default. */
  tell(event: string, detail: unknown): boolean;
}

/** A draft fits only the schema and the presets that it was typed over. */
interface KeptDraft {
  basis: string;
  draft: Draft;
}

/** One user's form for one tool, beside its latest call. */
export class Panel {
  form: Form | undefined;
  readonly runs: Runs;
  /** Settles with the first try at reading the tool. */
  readonly loaded: Promise<void>;
  readonly #options: PanelOptions;
  #presets: Presets;
  #tool: Tool | undefined;
  #problem: Error | undefined;

  constructor(options: PanelOptions) {
    const { user, place, signal, presets } = options;
    this.#options = options;
    this.#presets = presets;
    const tell = (event: string, detail: unknown) => this.#tellOfCall(event, detail);
    this.runs = new Runs({ user, place, signal, presets: stringify(presets), changed: () => options.redraw(), tell });
    this.loaded = new Promise((tried) => void this.#followDefinition(tried).catch(() => {}).finally(tried));
  }

  /** Replaces the form, and leaves the call as it is. */
  preset(presets: Presets): void {
    this.#presets = presets;
    if (!this.#tool) return;
    this.#options.user.memory.set(this.#draftName(), undefined);
    this.#showForm(this.#tool);
    this.runs.compare(this.form?.read().values);
    this.#options.redraw();
  }

  /** Runs what the form holds, or other presets that the element had when this was asked for. */
  async submit(presets = this.#presets): Promise<void> {
    const tool = this.#tool;
    if (!tool || !this.form) throw new Error(`<mcp-tool> cannot run ${this.#options.name}: ${this.#problem?.message ?? "it has not loaded"}`);
    const isShown = stringify(presets) === stringify(this.#presets);
    const args = (isShown ? this.form : this.#newForm(tool, presets)).submit();
    if (!args || !this.#options.tell("call", args)) return;
    await this.runs.run(tool, args, stringify(presets), isShown);
  }

  view(): Drawn {
    const tool = this.#tool;
    const heading = tool && html`<header part="heading">
      <h2>${titleOf(tool)}</h2>
      <p class="description">${String(tool.description ?? "")}</p>
    </header>`;
    return html`${this.#noticeView()}${heading}<div class="panes">${this.form && this.#formView(this.form)}${this.#callView()}</div>`;
  }

  #formView(form: Form): Drawn {
    const mode = (label: string, asJson: boolean) =>
      html`<button type="button" aria-pressed=${form.isJson === asJson} @click=${() => form.editAsJson(asJson)}>${label}</button>`;
    return html`<section class="card" part="form" aria-label="Arguments" @keydown=${onShortcut(() => this.#press())}>
      <header><h3>Arguments</h3><div class="switcher" role="group" aria-label="Edit as">${mode("Form", false)}${mode("JSON", true)}</div></header>
      ${keyed(form, form.view())}
      <div class="actions">
        <button type="button" id="run" class="primary" part="run" aria-disabled=${this.runs.isBusy} @click=${onPress(() => this.#press())}>Run</button>
        <span class="keys muted"><kbd>Ctrl</kbd> <kbd>Enter</kbd></span>
      </div>
    </section>`;
  }

  #callView(): Drawn {
    const { user, root, redraw, signal } = this.#options;
    const { tracker, isOutdated } = this.runs;
    if (!tracker) {
      return !this.form ? nothing : html`<section class="card outcome" part="result" aria-label="Result">
        <header><h3>Result</h3></header>
        <p class="empty">Run the tool to see its result here.</p>
      </section>`;
    }
    const embedding: Embedding = { user, tracker, signal, isOutdated, isRunFocused: () => root.activeElement?.id === "run", focusRun: () => redraw("run") };
    return html`<mcp-call exportparts="result, cancel, progress, question, field, keys, app, files" .embedding=${embedding}></mcp-call>`;
  }

  /** A server may list its tools only to those who have signed in, or have given their key. */
  #noticeView(): Drawn {
    const problem = this.#problem;
    if (!problem) return this.form ? nothing : html`<p class="empty" part="notice">Loading…</p>`;
    if (!(problem instanceof BridgeError) || !problem.problem.server) return errorView(problem);
    // A server that does not start may have been given a wrong key.
    return html`${problem.code === "sign_in_required" ? nothing : errorView(problem)}
      <mcp-accounts .server=${String(problem.problem.server)} .user=${this.#options.user}></mcp-accounts>`;
  }

  #press(): void {
    if (this.runs.isBusy) return;
    const before = this.runs.tracker;
    void this.submit();
    if (this.runs.tracker === before) return;
    this.#options.redraw();
    this.#reveal();
    // The result is taller than what stood in for it.
    void this.runs.tracker?.done.then(() => this.#options.root.activeElement?.id === "run" && this.#reveal());
  }

  #reveal(): void {
    const call = this.#options.root.querySelector("mcp-call");
    const { top, bottom } = call?.getBoundingClientRect() ?? { top: 0, bottom: 0 };
    if (top < 0 || bottom > innerHeight) call?.scrollIntoView({ block: bottom - top > innerHeight ? "start" : "nearest" });
  }

  async #followDefinition(tried: () => void): Promise<void> {
    const { user, name, signal, redraw, tell } = this.#options;
    for await (const definition of definitionsOf(user.bridge, name, signal)) {
      if (definition instanceof Error) {
        this.form = this.#tool = undefined;
        this.#fail(definition);
      } else {
        const dropsDraft = this.#tool && stringify(this.#tool.inputSchema) !== stringify(definition.inputSchema);
        this.#showForm((this.#tool = definition));
        if (dropsDraft) this.runs.compare(this.form?.read().values);
        redraw();
        if (this.form) tell("load", definition);
      }
      tried();
    }
  }

  #showForm(tool: Tool): void {
    this.form = this.#problem = undefined;
    try {
      this.form = this.#newForm(tool, this.#presets);
    } catch (cause) {
      this.#fail(new TypeError(`The args of <mcp-tool> are not JSON: ${(cause as Error).message}`, { cause }));
    }
  }

  #newForm(tool: Tool, presets: Presets): Form {
    const { user: { identity, memory }, redraw, tell } = this.#options;
    const inline: FileEncoding[] = ["text", "base64", "dataUri"];
    const basis = stringify([tool.inputSchema, presets]);
    const kept = memory.get<KeptDraft>(this.#draftName());
    const keep = (draft: Draft) => memory.set(this.#draftName(), { basis, draft }, asksForPassword(tool.inputSchema));
    const form: Form = new Form({
      id: "argument", schema: tool.inputSchema, toolDescription: tool.description, redraw, keep,
      values: (typeof presets === "string" ? parseExact(presets) : presets) as JsonObject | undefined,
      draft: kept?.basis === basis ? kept.draft : undefined,
      encodings: identity.hasFolder ? [...inline, "path", "fileUri"] : inline,
      edited: () => {
        this.runs.compare(form.read().values);
        tell("input", form.read().values);
      },
    });
    return form;
  }

  #draftName(): string {
    return `draft ${this.#options.place}`;
  }

  #tellOfCall(event: string, detail: unknown): void {
    if (detail instanceof InvalidArgumentsError && this.runs.tracker?.state.phase === "refused") this.form?.blame(detail.errors);
    this.#options.tell(event, detail);
  }

  #fail(error: Error): void {
    this.#problem = error;
    this.#options.redraw();
    this.#options.tell("error", error);
  }
}
