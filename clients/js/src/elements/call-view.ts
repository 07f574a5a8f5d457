import { html, nothing } from "lit-html";
import { keyed } from "lit-html/directives/keyed.js";
import type { Bridge } from "../bridge.js";
import { InvalidArgumentsError, isPassing } from "../errors.js";
import { Outage } from "../waiting.js";
import type { Tool } from "../wire.js";
import { AppFrame, viewUriOf } from "./app-frame.js";
import type { Drawn } from "./base.js";
import type { CallState } from "./call-state.js";
import { KeyRepair } from "./key-repair.js";
import { onPress } from "./press.js";
import { QUESTION_ID, QuestionCard } from "./question.js";
import { filesView, resultView } from "./result-view.js";
import type { User } from "./session.js";
import { type OpenQuestion, type Tracker, errorWithoutDocument } from "./tracker.js";

const CARD_ID = "call";

/** What `<mcp-tool>` knows of the call that it has started. */
export interface Embedding {
  user: User;
  tracker: Tracker;
  /** Set when the form no longer holds this call's arguments. */
  isOutdated: boolean;
  /** Aborts before the form goes, which is in time to tear down an MCP App. */
  signal: AbortSignal;
  isRunFocused(): boolean;
  focusRun(): void;
}

export interface CallViewOptions {
  user: User;
  tracker: Tracker;
  root: ShadowRoot;
  embedding(): Embedding | undefined;
  redraw(focusId?: string): void;
  tell(event: string, detail: unknown): void;
}

export function titleOf(tool: Tool): string {
  return String(tool.title || tool.annotations?.title || tool.name);
}

/** Draws one call. */
export class CallView {
  readonly tracker: Tracker;
  readonly #options: CallViewOptions;
  readonly #closing = new AbortController();
  #asked: { open: OpenQuestion; card: QuestionCard } | undefined;
  /** The link that the tool has last had the user open. */
  #openedLink: string | undefined;
  #hasAskedForTool = false;
  #tool: Tool | undefined;
  #app: AppFrame | undefined;
  #repair: KeyRepair | undefined;

  constructor(options: CallViewOptions) {
    this.#options = options;
    this.tracker = options.tracker;
    this.tracker.addEventListener("change", () => this.#update(), { signal: this.#closing.signal });
    queueMicrotask(() => this.#update());
  }

  close(): void {
    this.#closing.abort();
  }

  view(): Drawn {
    const { state, isBusy } = this.tracker;
    const embedding = this.#options.embedding();
    const badge = embedding?.isOutdated && !isBusy ? "earlier" : badgeOf(state);
    const note = noteOf(state);
    return html`${keyed(this, html`<section class="card outcome ${badge}" id=${CARD_ID} tabindex="-1" part="result" aria-label="Result">
      <header>
        <h3>${embedding ? "Result" : this.#title()}</h3>
        <span role="status"><span class="badge ${badge}">${badge === "earlier" ? "from other arguments" : badge}</span></span>
        ${isBusy && !state.isCancelWanted ? html`<button type="button" part="cancel" @click=${onPress(() => this.#cancel())}>Cancel</button>` : nothing}
      </header>
      ${this.#progressView(badge)}
      ${this.#asked ? keyed(this.#asked, this.#asked.card.view()) : nothing}
      ${isBusy && this.#openedLink ? html`<p><a href=${this.#openedLink} target="_blank" rel="noopener noreferrer">Open the link again</a></p>` : nothing}
      ${note ? html`<p class=${badge === "failed" ? "error" : "muted"} role="alert">${note}</p>` : nothing}
      ${this.#app?.view() ?? nothing}
      ${this.#resultView()}
      ${this.#failureView()}
    </section>`)}`;
  }

  #title(): string {
    return this.#tool ? titleOf(this.#tool) : (this.tracker.state.document?.tool ?? "Call");
  }

  #progressView(badge: string): Drawn {
    const { progress, isBusy } = this.tracker;
    const steps = progress && [progress.total ? `${progress.current} of ${progress.total}` : `${progress.current} so far`, progress.message];
    return html`${badge === "running" ? html`<progress part="progress" aria-label="Progress" value=${progress?.progress ?? nothing}></progress>` : nothing}
      ${isBusy && steps ? html`<p class="muted">${steps.filter(Boolean).join(" · ")}</p>` : nothing}`;
  }

  #resultView(): Drawn {
    const { result, state: { phase, document } } = this.tracker;
    if (phase !== "ended" || !result || !document) return nothing;
    const shown = document.result ? resultView(result) : nothing;
    const isShownByApp = this.#app && !this.#app.failure && document.status === "completed";
    return html`${filesView(result.files, document.more_files)}
      ${isShownByApp ? html`<details><summary>The result without its view</summary>${shown}</details>` : shown}`;
  }

  /** A server may report a wrong key as any failure, and some report it as a result. */
  #failureView(): Drawn {
    const { user, redraw, tell } = this.#options;
    const { phase, document } = this.tracker.state;
    if (phase !== "ended" || document?.status === "cancelled" || document?.error?.code === "denied") return nothing;
    const { keyed_server: server, error } = document ?? {};
    if (server) this.#repair ??= new KeyRepair({ accounts: user.bridge.accounts, server, redraw, saved: (account) => tell("account", account) });
    return html`${this.#repair?.view()}${error?.request_id ? html`<p class="muted">Reference: ${String(error.request_id)}</p>` : nothing}`;
  }

  #cancel(): void {
    this.#returnFocus();
    void this.tracker.cancel();
  }

  #returnFocus(): void {
    const embedding = this.#options.embedding();
    if (embedding) embedding.focusRun();
    else this.#options.root.getElementById(CARD_ID)?.focus({ preventScroll: true });
  }

  #update(): void {
    if (this.#closing.signal.aborted) return;
    const isNewQuestion = this.#updateQuestion();
    this.#updateApp();
    // A question takes no cursor from someone who is typing.
    this.#options.redraw(isNewQuestion && this.#options.embedding()?.isRunFocused() ? QUESTION_ID : undefined);
    if (isNewQuestion) this.#asked?.card.showRefusal();
  }

  #updateQuestion(): boolean {
    const { user, root, redraw, tell } = this.#options;
    const [open] = this.tracker.questions;
    if (open === this.#asked?.open) return false;
    if (root.getElementById(QUESTION_ID)?.contains(root.activeElement)) this.#returnFocus();
    const opened = (link: string) => (this.#openedLink = link);
    this.#asked = open && { open, card: new QuestionCard({ ...open, user, callId: this.tracker.state.id ?? "", redraw, opened, tell }) };
    return open !== undefined;
  }

  #updateApp(): void {
    const { user, root, redraw, tell } = this.#options;
    const { document } = this.tracker.state;
    if (!document) return;
    if (!this.#hasAskedForTool) void this.#readDefinition(document.tool);
    const hasRun = document.arguments !== undefined || Boolean(document.result);
    if (this.#app || !hasRun || !this.#tool || !viewUriOf(this.#tool)) return;
    const signal = AbortSignal.any([this.#options.embedding()?.signal ?? user.signal, this.#closing.signal]);
    this.#app = new AppFrame({ user, tool: this.#tool, tracker: this.tracker, root, signal, redraw, tell });
  }

  /** A call is shown even if its tool has gone. */
  async #readDefinition(name: string): Promise<void> {
    this.#hasAskedForTool = true;
    this.#tool = await toolOf(this.#options.user.bridge, name, this.#closing.signal).catch(() => undefined);
    this.#update();
    if (!this.#tool) this.#hasAskedForTool = false;
  }
}

/** Outlasts an outage, since an ended call has no later change at which to ask again. */
async function toolOf(bridge: Bridge, name: string, signal: AbortSignal): Promise<Tool> {
  const outage = new Outage();
  for (;;) {
    try {
      return await bridge.getTool(name, { signal });
    } catch (error) {
      if (!isPassing(error)) throw error;
      await outage.endure(error, signal);
    }
  }
}

function badgeOf({ phase, document, error, isCancelWanted }: CallState): string {
  switch (phase) {
    case "preparing":
    case "sending":
      return "starting";
    case "resending":
    case "searching":
    case "disconnected":
      return "reconnecting";
    case "following":
      if (!document) return "loading";
      return document.status === "input_required" ? "waiting" : "running";
    case "ended":
      return document?.error?.code === "denied" ? "declined" : (document?.status ?? "");
    case "refused":
      return error instanceof InvalidArgumentsError ? "refused" : "failed";
    case "unsent":
      return isCancelWanted ? "cancelled" : "unsent";
    case "gone":
      return "expired";
  }
}

function noteOf(state: CallState): string {
  const { phase, document, error } = state;
  switch (phase) {
    case "resending":
    case "searching":
      return error ? "The bridge does not answer, so the call may or may not have run. It will not run twice." : "";
    case "disconnected":
      return `${error?.message.replace(/\.?$/, ".")} The call may still be running.`;
    case "ended":
      if (document?.status === "cancelled") return "The call was cancelled.";
      return document?.error?.code === "tool_error" ? "" : (document?.error?.detail ?? "");
    case "unsent":
    case "gone":
      return errorWithoutDocument(state).message;
    default: {
      const isInForm = error instanceof InvalidArgumentsError && error.errors.length > 0;
      return isInForm ? "The tool did not run. Correct the arguments and try again." : (error?.message ?? "");
    }
  }
}
