import { badge, button, byId, el, fill, messageOf } from "./dom.js";
import { titleOf } from "./tool.js";

const pageSize = 100;

export function chosenName() {
  return new URLSearchParams(location.hash.slice(1)).get("tool");
}

/** The server whose keys are shown in place of a tool. */
export function chosenAccount() {
  return new URLSearchParams(location.hash.slice(1)).get("account");
}

/** Searches every tool, and draws a page of them at a time. */
export class ToolList {
  /** @type {{tool: import("./tool.js").Tool, names: string, text: string}[]} */
  entries = [];
  search = /** @type {HTMLInputElement} */ (byId("search"));
  list = byId("tools");
  shown = pageSize;

  constructor() {
    this.search.addEventListener("input", () => {
      this.shown = pageSize;
      this.draw();
      this.list.scrollTop = 0;
    });
    for (const part of [this.search, this.list]) part.addEventListener("keydown", (event) => this.move(event));
  }

  /** @param {import("./tool.js").Tool[]} tools */
  set(tools) {
    this.entries = tools.map((tool) => {
      const names = `${tool.name} ${titleOf(tool)}`.toLowerCase();
      return { tool, names, text: `${names} ${tool.description ?? ""}`.toLowerCase() };
    });
    this.draw();
  }

  /** @param {string | null} name */
  find(name) {
    return this.entries.find(({ tool }) => tool.name === name)?.tool;
  }

  draw() {
    const words = this.search.value.toLowerCase().split(/\s+/);
    const matches = (/** @type {string} */ text) => words.every((word) => text.includes(word));
    const found = this.entries.filter(({ text }) => matches(text)).toSorted((a, b) => Number(matches(b.names)) - Number(matches(a.names)));
    const focused = [...this.list.children].findIndex((item) => item === document.activeElement);
    const chosen = chosenName();
    const items = found.slice(0, this.shown).map(({ tool }) =>
      el("a", { href: `#${new URLSearchParams({ tool: tool.name })}`, tabIndex: -1, ariaCurrent: tool.name === chosen ? "page" : null },
        el("strong", {}, titleOf(tool)), el("span", {}, titleOf(tool) === tool.name ? String(tool.description ?? "").slice(0, 100) : tool.name)));
    // The list is one stop for Tab; the arrows move within it.
    const stop = items.find((item) => item.ariaCurrent) ?? items[0];
    if (stop) stop.tabIndex = 0;
    const more = button("Show more", () => {
      this.shown += pageSize;
      this.draw();
    });
    fill(this.list, ...items, found.length > this.shown && more, found.length === 0 && this.entries.length > 0 && el("p", { className: "empty" }, "No tool matches."));
    items[focused]?.focus();
    const total = toolCount(this.entries.length);
    fill(byId("count"), found.length === this.entries.length ? total : `${found.length.toLocaleString("en")} of ${total}`);
  }

  revealChosen() {
    this.list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  }

  /** @param {KeyboardEvent} event */
  move(event) {
    const stops = [this.search, .../** @type {NodeListOf<HTMLElement>} */ (this.list.querySelectorAll("a, button"))];
    const at = stops.findIndex((stop) => stop === event.target);
    if (event.key === "Enter" && at === 0) stops[1]?.click();
    else if (event.key === "ArrowDown") stops[at + 1]?.focus();
    else if (event.key === "ArrowUp") stops[at - 1]?.focus();
    else return;
    event.preventDefault();
  }
}

let shownServers = "";

/**
 * @param {import("../client.js").ServerStatus[]} servers
 * @param {import("../client.js").Accounts} accounts @param {import("../client.js").Account[]} states
 */
export function showServers(servers, accounts, states) {
  const wanted = JSON.stringify([servers, states]);
  if (wanted === shownServers) return;
  shownServers = wanted;
  fill(byId("servers"), ...servers.map(({ name, state, tools, restarts, last_exit, stderr }) => {
    const isDown = state === "failed" || state === "restarting";
    const { state: account, secrets } = states.find(({ server }) => server === name) ?? {};
    const signIn = () => accounts.open(accounts.link(name)).catch((error) => alert(messageOf(error)));
    return el("li", {}, el("strong", {}, name), el("span", { className: "muted" }, toolCount(tools)), badge(state),
      isDown && el("p", { className: "error" }, last_exit),
      isDown && stderr && el("pre", {}, stderr.slice(-3).join("\n")),
      restarts > 0 && el("p", { className: "muted" }, restarts === 1 ? "Restarted once" : `Restarted ${restarts} times`),
      secrets && el("p", {}, el("a", { href: `#${new URLSearchParams({ account: name })}` }, secrets.some(({ set }) => set) ? "Change or remove key" : "Enter key")),
      account === "disconnected" && !secrets && el("p", {}, button("Sign in", signIn)),
      account === "connected" && !secrets && el("p", {}, button("Sign out", () => accounts.disconnect(name))));
  }));
}

export function showServersUnknown() {
  shownServers = "";
  for (const state of byId("servers").querySelectorAll(".badge")) state.replaceWith(badge("unknown"));
}

/** @param {number} count */
function toolCount(count) {
  return `${count.toLocaleString("en")} ${count === 1 ? "tool" : "tools"}`;
}
