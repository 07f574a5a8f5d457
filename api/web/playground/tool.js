import { el } from "./dom.js";
import { Editor } from "./editor.js";
import { parse } from "./json.js";
import { folded } from "./result.js";
import { Runner } from "./run.js";
import { snippets } from "./snippets.js";
import { recall, remember } from "./tab.js";

/** @typedef {import("../client.js").Tool} Tool */

const hints = { readOnlyHint: "read-only", destructiveHint: "destructive", idempotentHint: "idempotent" };

/** @param {Tool} tool */
export function titleOf(tool) {
  return String(tool.title || tool.annotations?.title || tool.name);
}

/** @param {import("../client.js").Bridge} bridge @param {Tool} tool @param {AbortSignal} signal fires when the view is left */
export function toolView(bridge, tool, signal) {
  const draft = `arguments:${tool.name}`;
  const editor = new Editor(tool.inputSchema ?? {}, parse(recall(draft) || "null") ?? undefined);
  const runner = new Runner(bridge, tool.name, signal);
  const code = snippets(tool.name, editor);
  const form = el("form", { className: "card", ariaLabel: "Arguments" },
    el("header", {}, el("h2", {}, "Arguments"), editor.modes), editor.element, folded("Schema", tool.inputSchema ?? {}),
    el("div", { className: "actions" }, runner.runButton, runner.cancelButton, el("span", { className: "keys muted" }, el("kbd", {}, "Ctrl"), " ", el("kbd", {}, "Enter"))));

  form.addEventListener("input", () => {
    const { values, faults } = editor.read();
    if (faults.length === 0) remember(draft, JSON.stringify(values));
    code.update();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const args = editor.checked();
    if (args) runner.start(args, (faults) => editor.blame(faults));
  });

  const marks = Object.entries(hints).filter(([hint]) => Object(tool.annotations)[hint] === true);
  return el("article", {},
    el("a", { className: "back", href: "#" }, "← All tools"),
    el("h1", { tabIndex: -1 }, titleOf(tool)),
    el("p", { className: "route" }, el("code", {}, el("b", {}, "POST"), ` /tools/${tool.name}`),
      ...marks.map(([, mark]) => el("span", { className: `badge ${mark}` }, mark))),
    el("p", { className: "description" }, String(tool.description ?? "")),
    el("div", { className: "panes" }, form, runner.element, code.element));
}

/** @param {string} title @param {string} text */
export function emptyView(title, text) {
  return el("div", { className: "welcome" }, el("h1", { tabIndex: -1 }, title), el("p", { className: "muted" }, text),
    el("p", { className: "keys muted" }, el("kbd", {}, "/"), " to search, ", el("kbd", {}, "↓"), " ", el("kbd", {}, "↑"), " to move, ", el("kbd", {}, "Enter"), " to open"),
    el("a", { className: "back", href: "#" }, "← All tools"));
}
