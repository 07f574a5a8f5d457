import { AuthError, Bridge, BridgeError } from "../client.js";
import { byId, fill, messageOf } from "./dom.js";
import { parseReply } from "./json.js";
import { keepLive } from "./live.js";
import { chosenName, showServers, ToolList } from "./sidebar.js";
import { actingHeaders, bridgeUrl, connectionId, forgetAll, recall, remember } from "./tab.js";
import { emptyView, titleOf, toolView } from "./tool.js";

const list = new ToolList();
const tokenInput = /** @type {HTMLInputElement} */ (byId("token"));
const actingInputs = /** @type {HTMLInputElement[]} */ ([byId("org"), byId("user")]);
let bridge = new Bridge({ parse: parseReply, url: bridgeUrl });
let session = new AbortController();
let view = new AbortController();
let drawn = "";

function connect() {
  session.abort();
  session = new AbortController();
  const { signal } = session;
  bridge = new Bridge({ parse: parseReply, url: bridgeUrl, token: recall("token") || undefined, connectionId: connectionId(), headers: actingHeaders() });
  drawn = "";
  keepLive(bridge, refresh, (error) => signal.aborted || report(error), signal);
}

/** @param {boolean} withTools */
async function refresh(withTools) {
  const { signal } = session;
  const [servers, tools] = await Promise.all([bridge.servers(), withTools ? bridge.listTools() : undefined]);
  if (signal.aborted) return;
  const signedIn = !byId("sign-in").hidden || !byId("acting").hidden;
  showPart("app");
  showServers(servers);
  if (tools) list.set(tools);
  // A tool that has gone with its server stays open, with its call and what was typed.
  if (tools && (!drawn || list.find(chosenName()) || !chosenName())) showChosen();
  if (signedIn) list.search.focus();
}

/** @param {unknown} error */
function report(error) {
  // These refusals share their codes with others, so only their words tell them apart.
  const refused = error instanceof BridgeError && (error.status === 400 || error.status === 403);
  if (refused && /organisation|for a user/.test(error.message)) return askWhoFor(recall("org") && error.message);
  if (!(error instanceof AuthError) || error.status !== 401) return fill(byId("notice"), `${messageOf(error)} (trying again)`);
  askForToken(recall("token") && "The bridge refused that token.");
}

/** @param {string} reason */
function askForToken(reason) {
  session.abort();
  view.abort();
  remember("token", "");
  showPart("sign-in");
  fill(byId("refusal"), reason);
  tokenInput.focus();
}

/** @param {string} reason */
function askWhoFor(reason) {
  session.abort();
  view.abort();
  showPart("acting");
  for (const input of actingInputs) input.value = recall(input.id);
  fill(byId("acting-refusal"), reason);
  actingInputs[reason.includes("for a user") ? 1 : 0].focus();
}

/** @param {"app" | "sign-in" | "acting"} part */
function showPart(part) {
  for (const id of ["app", "sign-in", "acting"]) byId(id).hidden = id !== part;
  byId("forget").hidden = !recall("token");
  fill(byId("notice"));
}

function showChosen() {
  const name = chosenName();
  const tool = list.find(name);
  const wanted = JSON.stringify(tool ?? [name, list.entries.length > 0]);
  if (wanted === drawn) return;
  drawn = wanted;
  view.abort();
  view = new AbortController();
  document.title = tool ? `${titleOf(tool)} · MCP Bridge` : "MCP Bridge";
  byId("app").classList.toggle("chosen", Boolean(name));
  list.revealChosen();
  if (tool) fill(byId("main"), toolView(bridge, tool, view.signal));
  else if (name) fill(byId("main"), emptyView("No such tool", `${name} is not on this bridge now. Its server may be down.`));
  else if (list.entries.length > 0) fill(byId("main"), emptyView("Pick a tool", "Fill in its form, run it, and copy the call into your own code."));
  else fill(byId("main"), emptyView("No tools yet", "They appear here as soon as a server is ready."));
}

addEventListener("hashchange", () => {
  if (!drawn) return;
  list.draw();
  showChosen();
  (chosenName() ? byId("main").querySelector("h1") : byId("tools").querySelector("a"))?.focus({ preventScroll: true });
  scrollTo(0, 0);
});

addEventListener("keydown", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  const modified = event.ctrlKey || event.metaKey;
  if (event.key === "Enter" && modified && !target.matches("a")) (target.closest("form") ?? byId("main").querySelector("form"))?.requestSubmit();
  else if (event.key === "/" && !modified && !target.matches("input, textarea, select")) list.search.focus();
  else return;
  event.preventDefault();
});

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  const token = tokenInput.value.trim().replace(/^Bearer /i, "");
  if (!/^[ -~]+$/.test(token)) return askForToken("A token holds only ASCII letters, digits and punctuation. Copy it again.");
  remember("token", token);
  tokenInput.value = "";
  connect();
});

byId("acting").addEventListener("submit", (event) => {
  event.preventDefault();
  for (const input of actingInputs) remember(input.id, input.value.trim());
  connect();
});

byId("forget").addEventListener("click", () => {
  try {
    forgetAll();
  } finally {
    location.reload();
  }
});

connect();
