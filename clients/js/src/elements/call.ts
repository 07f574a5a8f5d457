import { nothing } from "lit-html";
import { BridgeElement, type Drawn, errorView } from "./base.js";
import { CallView, type Embedding } from "./call-view.js";
import type { User } from "./session.js";
import { Tracker } from "./tracker.js";

/** `<mcp-call>`: one call's progress, questions and result, wherever it began. It starts nothing. */
export class McpCall extends BridgeElement {
  static readonly observedAttributes = ["call-id", "url", "token"];
  #callId: string | undefined;
  #embedding: Embedding | undefined;
  #user: User | undefined;
  #tracker: Tracker | undefined;
  #tracking = new AbortController();
  #view: CallView | undefined;

  get callId(): string | undefined { return this.#callId ?? this.#tracker?.state.id; }
  set callId(id) {
    if (id === this.#callId) return;
    this.#callId = id;
    if (this.#user && !this.#user.signal.aborted) this.begin(this.#user);
    if (this.isConnected) this.draw();
  }

  /** @internal How `<mcp-tool>` hands over a call that may have no id yet. */
  set embedding(embedding: Embedding) {
    this.#embedding = embedding;
    if (this.isConnected) this.draw();
  }

  async cancel(): Promise<void> {
    await this.session.checked;
    await (this.#embedding?.tracker ?? this.#tracker)?.cancel();
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#closeView();
  }

  protected override hasOwnSession(): boolean {
    return !this.#embedding;
  }

  protected begin(user: User): void {
    this.#tracking.abort();
    this.#tracking = new AbortController();
    this.#user = user;
    const signal = AbortSignal.any([user.signal, this.#tracking.signal]);
    const tell = (event: string, detail: unknown) => this.tell(event, detail);
    this.#tracker = this.#callId ? new Tracker({ bridge: user.bridge, origin: { id: this.#callId }, signal, tell }) : undefined;
  }

  protected override draw(focusId?: string): void {
    const user = this.#embedding?.user ?? this.session.user;
    const tracker = user && (this.#embedding?.tracker ?? this.#tracker);
    if (this.#view?.tracker !== tracker) this.#closeView();
    if (user && tracker) {
      this.#view ??= new CallView({
        user, tracker, root: this.root, embedding: () => this.#embedding,
        redraw: (id) => this.draw(id),
        tell: (event, detail) => this.tell(event, detail),
      });
    }
    super.draw(focusId);
  }

  /** @internal */
  protected view(): Drawn {
    if (this.#view) return this.#view.view();
    return this.#embedding ? nothing : errorView(new Error('<mcp-call> needs the id of a call, as in <mcp-call call-id="…">'));
  }

  #closeView(): void {
    this.#view?.close();
    this.#view = undefined;
  }
}
