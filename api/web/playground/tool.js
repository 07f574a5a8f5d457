import { stringify } from "../client.js";
import { McpTool } from "../elements.js";
import { el } from "./dom.js";
import { snippets } from "./snippets.js";
import { actingHeaders, bridgeUrl, recall } from "./tab.js";

/** @typedef {import("../client.js").Tool} Tool */

const hints = { readOnlyHint: "read-only", destructiveHint: "destructive", idempotentHint: "idempotent" };

/** @param {Tool} tool */
export function titleOf(tool) {
  return String(tool.title || tool.annotations?.title || tool.name);
}

/** @param {string} name */
function elementOf(name) {
  return Object.assign(new McpTool(), { name, url: bridgeUrl, token: recall("token"), headers: actingHeaders() });
}

/** A call of the tool may still be running. @param {string} name */
export function goneView(name) {
  return el("div", { className: "gone" }, emptyView("No such tool", `${name} is not on this bridge now. Its server may be down.`), elementOf(name));
}

/** @param {Tool} tool */
export function toolView(tool) {
  const element = elementOf(tool.name);
  const code = snippets(tool, element);
  for (const event of ["mcp-load", "mcp-input"]) element.addEventListener(event, () => code.update());
  const schema = el("details", {}, el("summary", {}, "Schema"), el("pre", { tabIndex: 0 }, stringify(tool.inputSchema, 2)));
  const marks = Object.entries(hints).filter(([hint]) => Object(tool.annotations)[hint] === true);
  return el("article", {},
    el("a", { className: "back", href: "#" }, "← All tools"),
    el("h1", { tabIndex: -1 }, titleOf(tool)),
    el("p", { className: "route" }, el("code", {}, el("b", {}, "POST"), ` /tools/${tool.name}`),
      ...marks.map(([, mark]) => el("span", { className: `badge ${mark}` }, mark))),
    el("p", { className: "description" }, String(tool.description ?? "")),
    el("div", { className: "stack" }, element, code.element, schema));
}

/** @param {string} title @param {string} text */
export function emptyView(title, text) {
  return el("div", { className: "welcome" }, el("h1", { tabIndex: -1 }, title), el("p", { className: "muted" }, text),
    el("p", { className: "keys muted" }, el("kbd", {}, "/"), " to search, ", el("kbd", {}, "↓"), " ", el("kbd", {}, "↑"), " to move, ", el("kbd", {}, "Enter"), " to open"),
    el("a", { className: "back", href: "#" }, "← All tools"));
}
