import { button, el, link } from "./dom.js";
import { Fields } from "./form.js";

/** @typedef {NonNullable<import("../client.js").CallOptions["onInput"]>} OnInput */

/**
 * Asks a call's questions as forms. A refused answer comes back as it was typed.
 * @param {HTMLElement} place @param {(waiting: boolean) => void} onWaiting @returns {OnInput}
 */
export function askIn(place, onWaiting) {
  /** @type {Map<string, Record<string, unknown>>} */
  const typed = new Map();
  let asked = 0;
  return (question, signal) => new Promise((resolve) => {
    const fields = new Fields(`answer-${asked++}`, question.requestedSchema ?? {}, question.errors && typed.get(question.key));
    const heading = el("h3", { tabIndex: -1 }, question.message);
    const form = el("form", { className: "question", ariaLabel: "Question" },
      el("p", { className: "caption" }, "The tool asks"), heading, question.url && el("p", {}, link(question.url)), fields.element,
      el("div", { className: "actions" }, el("button", { className: "primary" }, question.url ? "Continue" : "Answer"),
        button("Decline", () => settle({ action: "decline" }))));

    function close() {
      form.remove();
      onWaiting(place.childElementCount > 0);
    }
    /** @param {Awaited<ReturnType<OnInput>>} answer */
    function settle(answer) {
      place.focus({ preventScroll: true });
      close();
      resolve(answer);
    }
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      const { values, faults } = fields.read(true);
      fields.blame(faults);
      typed.set(question.key, values);
      if (faults.length === 0) settle(/** @type {any} */ ({ action: "accept", content: question.url ? undefined : values }));
    });
    signal.addEventListener("abort", close);
    place.append(form);
    onWaiting(true);
    heading.focus();
    fields.blame(question.errors ?? []);
  });
}
