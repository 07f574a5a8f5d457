import { CancelledError, InvalidArgumentsError, NotFoundError, ToolError } from "../client.js";
import { badge, button, el, fill, messageOf } from "./dom.js";
import { askIn } from "./question.js";
import { resultView } from "./result.js";
import { recall, remember } from "./tab.js";

/** Starts a tool's call in the background and follows it. The tab keeps its id, so a reload finds it again. */
export class Runner {
  runButton = el("button", { className: "primary" }, "Run");
  cancelButton = button("Cancel", () => this.cancel());
  state = el("span", { role: "status" });
  body = el("div", { className: "stack" });
  element = el("section", { className: "card result-card", ariaLabel: "Result" }, el("header", {}, el("h2", {}, "Result"), this.state), this.body);
  busy = false;

  /** @param {import("../client.js").Bridge} bridge @param {string} tool @param {AbortSignal} signal stops following, but not the call */
  constructor(bridge, tool, signal) {
    this.bridge = bridge;
    this.tool = tool;
    this.signal = signal;
    this.key = `call:${tool}`;
    this.rest();
    if (recall(this.key)) this.follow(bridge.resume(recall(this.key)));
  }

  /** @param {Record<string, unknown>} args @param {(faults: import("./form.js").Fault[]) => void} onRefused */
  async start(args, onRefused) {
    if (this.busy) return;
    this.show("starting");
    remember(this.key, "");
    try {
      const call = await this.bridge.start(this.tool, args);
      remember(this.key, call.id);
      this.element.scrollIntoView({ block: "nearest" });
      await this.follow(call);
      await this.reveal();
    } catch (error) {
      if (!(error instanceof InvalidArgumentsError) || error.errors.length === 0) return this.fail(error);
      this.rest("The tool did not run. Correct the arguments and try again.");
      onRefused(error.errors);
    }
  }

  /** @param {import("../client.js").BackgroundCall} call */
  async follow(call) {
    const bar = el("progress", { ariaLabel: "Progress" });
    const note = el("p", { className: "muted" }, "You can reload this page. The call goes on.");
    const questions = el("div", { className: "stack", tabIndex: -1 });
    this.show("running", bar, note, questions);
    try {
      const result = await call.result({
        signal: this.signal,
        onInput: askIn(questions, (waiting) => {
          if (this.body.contains(questions)) fill(this.state, badge(waiting ? "input_required" : "running"));
        }),
        onProgress({ progress, current, total, message }) {
          if (progress !== null) bar.value = progress;
          fill(note, [total ? `${current} of ${total}` : `${current} so far`, message].filter(Boolean).join(" · "));
        },
      });
      this.show("completed", resultView(result));
    } catch (error) {
      if (this.signal.aborted) return;
      if (error instanceof ToolError) this.show("failed", resultView(error.result));
      else if (error instanceof CancelledError) this.show("cancelled", el("p", { className: "muted" }, "The call was cancelled."));
      else if (error instanceof NotFoundError) this.rest("The bridge no longer has the last call.");
      else this.fail(error, await this.mayGoOn(call));
    }
  }

  /** Scrolls to the result once its pictures have their size. */
  async reveal() {
    await Promise.allSettled([...this.body.querySelectorAll("img")].map((image) => image.decode()));
    if (!this.signal.aborted) this.element.scrollIntoView({ block: "nearest" });
  }

  /** A call that was lost from sight has not failed. @param {import("../client.js").BackgroundCall} call */
  async mayGoOn(call) {
    const ended = await call.status().then(({ status }) => status === "failed", () => false);
    return ended ? undefined : button("Check again", () => this.follow(call));
  }

  async cancel() {
    try {
      await this.bridge.resume(recall(this.key)).cancel();
    } catch (error) {
      this.body.append(el("p", { className: "error", role: "alert" }, `It was not cancelled: ${messageOf(error)}`));
    }
  }

  /** @param {unknown} error @param {HTMLElement} [retry] */
  fail(error, retry) {
    this.show(retry ? "interrupted" : "failed", el("p", { className: "error", role: "alert" }, messageOf(error)), retry);
  }

  rest(text = "Run the tool to see its result here.") {
    this.show("", el("p", { className: "empty" }, text));
  }

  /** @param {string} state @param {import("./dom.js").Child[]} content */
  show(state, ...content) {
    this.busy = state === "starting" || state === "running";
    // A button that is really disabled would lose the keyboard's place.
    this.runButton.ariaDisabled = String(this.busy);
    if (document.activeElement === this.cancelButton) this.runButton.focus();
    this.cancelButton.hidden = state !== "running";
    fill(this.state, state && badge(state));
    fill(this.body, ...content);
  }
}
