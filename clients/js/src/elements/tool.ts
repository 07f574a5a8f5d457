import { html, nothing } from "lit-html";
import { keyed } from "lit-html/directives/keyed.js";
import { CancelledError } from "../errors.js";
import { stringify } from "../json.js";
import type { JsonObject, Violation } from "../wire.js";
import { BridgeElement, type Drawn, errorView } from "./base.js";
import { Panel, type Presets } from "./panel.js";
import { takePlace } from "./place.js";
import type { User } from "./session.js";

/** `<mcp-tool>`: a form that starts calls of one tool, and shows the latest with `<mcp-call>`. */
export class McpTool extends BridgeElement {
  static readonly observedAttributes = ["name", "url", "token", "args"];
  #name: string | undefined;
  #args: Presets;
  #user: User | undefined;
  #place = "";
  /** Aborts when the element gets another name, or leaves the document. */
  #naming = new AbortController();
  #panel: Panel | undefined;
  #cancels = 0;

  get name(): string | undefined { return this.#name; }
  set name(name) {
    if (name === this.#name) return;
    this.#name = name;
    if (this.#place) this.#takePlace();
    if (this.#user && !this.#user.signal.aborted) this.begin(this.#user);
    if (this.isConnected) this.draw();
  }

  /** What the form starts with: an object, or its JSON. */
  get args(): JsonObject | string | undefined { return this.#args; }
  set args(args) {
    // A framework sets an equal object at each render, which must not disturb the form.
    const isSame = stringify(args) === stringify(this.#args);
    this.#args = args;
    if (!isSame) this.#presentPanel()?.preset(args);
  }

  /** The arguments as they stand in the form. */
  get value(): JsonObject | undefined {
    return this.session.user && this.#presentPanel()?.form?.read().values;
  }

  /** The fields that `value` leaves out, since they are blank or faulty. */
  get faults(): Violation[] {
    return (this.session.user && this.#presentPanel()?.form?.read().faults) ?? [];
  }

  /** Runs the tool with the form's arguments, after any call that is under way. It returns when the call has ended. */
  async run(): Promise<void> {
    const args = this.#args;
    const cancels = this.#cancels;
    await this.#loaded();
    const panel = this.session.user && this.#presentPanel();
    if (!panel) throw new Error(`<mcp-tool> cannot run ${this.name}: it is not in the document, or has not loaded (see mcp-error)`);
    if (cancels === this.#cancels) return panel.submit(args);
    this.tell("error", new CancelledError({ code: "cancelled", status: 499, detail: "The call was cancelled before it was sent." }));
  }

  async cancel(): Promise<void> {
    this.#cancels++;
    await this.#presentPanel()?.runs.cancel();
  }

  override connectedCallback(): void {
    super.connectedCallback();
    this.#takePlace();
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#naming.abort();
    this.#place = "";
  }

  protected begin(user: User): void {
    this.#user = user;
    this.#panel = undefined;
    if (!this.#name) return void this.tell("error", missingName());
    this.#panel = new Panel({
      user, name: this.#name, place: this.#place, presets: this.#args, root: this.root,
      signal: AbortSignal.any([user.signal, this.#naming.signal]),
      redraw: (focusId) => this.draw(focusId),
      tell: (event, detail) => this.tell(event, detail),
    });
  }

  /** @internal */
  protected view(): Drawn {
    if (!this.#name) return errorView(missingName());
    return html`${keyed(this.#panel, this.#panel?.view() ?? nothing)}`;
  }

  #presentPanel(): Panel | undefined {
    return this.#user?.signal.aborted ? undefined : this.#panel;
  }

  #takePlace(): void {
    this.#naming.abort();
    this.#naming = new AbortController();
    this.#place = takePlace(this, this.#name ?? "", this.#naming.signal);
  }

  /** Waits for the first tries at the user and the tool, through any change of them. */
  async #loaded(): Promise<void> {
    for (;;) {
      const { checked } = this.session;
      await checked;
      const panel = this.#panel;
      await panel?.loaded;
      if (checked === this.session.checked && panel === this.#panel) return;
    }
  }
}

function missingName(): Error {
  return new TypeError('<mcp-tool> needs a name, as in <mcp-tool name="echo">');
}
