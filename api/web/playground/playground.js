import { AuthError, Bridge, BridgeError, stringify } from "../client.js";
import { McpAccounts } from "../elements.js";
import { byId, el, fill, messageOf } from "./dom.js";
import { keepLive } from "./live.js";
import { chosenAccount, chosenName, showServers, showServersUnknown, ToolList } from "./sidebar.js";
import { actingHeaders, bridgeUrl, forgetAll, recall, remember } from "./tab.js";
import { emptyView, goneView, titleOf, toolView } from "./tool.js";

const list = new ToolList();
const tokenInput = /** @type {HTMLInputElement} */ (byId("token"));
const actingInputs = /** @type {HTMLInputElement[]} */ ([byId("org"), byId("user")]);
let bridge = new Bridge({ url: bridgeUrl });
let session = new AbortController();
let drawn = "";

function connect() {
  session.abort();
  session = new AbortController();
  const { signal } = session;
  bridge = new Bridge({ url: bridgeUrl, token: recall("token") || undefined, headers: actingHeaders(), retries: 0 });
  bridge.accounts.finish().catch(report);
  drawn = "";
  keepLive(bridge, refresh, (error) => signal.aborted || report(error), signal);
}

/** @param {boolean} withTools */
async function refresh(withTools) {
  const { signal } = session;
  const [servers, tools] = await Promise.all([bridge.servers({ signal: AbortSignal.timeout(5000) }), withTools ? bridge.listTools() : undefined]);
  if (signal.aborted) return;
  const signedIn = !byId("sign-in").hidden || !byId("acting").hidden;
  showPart("app");
  showServers(servers, bridge.accounts, await bridge.accounts.list().catch(() => []));
  if (tools) list.set(tools);
  if (tools) showChosen();
  if (signedIn) list.search.focus();
}

/** @param {unknown} error */
function report(error) {
  // These refusals share their codes with others, so only their words tell them apart.
  const refused = error instanceof BridgeError && (error.status === 400 || error.status === 403);
  if (refused && /organisation|for a user/.test(error.message)) return askWhoFor(recall("org") && error.message);
  if (!(error instanceof AuthError)) {
    showServersUnknown();
    return fill(byId("notice"), `${messageOf(error)} (trying again)`);
  }
  askForToken(recall("token") && `The bridge refused that token: ${error.message}`);
}

/** @param {string} reason */
function askForToken(reason) {
  session.abort();
  fill(byId("main"));
  remember("token", "");
  showPart("sign-in");
  fill(byId("refusal"), reason);
  tokenInput.focus();
}

/** @param {string} reason */
function askWhoFor(reason) {
  session.abort();
  fill(byId("main"));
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
  const account = chosenAccount();
  const wanted = stringify(tool ?? account ?? [name, list.entries.length > 0]);
  if (wanted === drawn) return;
  drawn = wanted;
  document.title = tool ? `${titleOf(tool)} · MCP Bridge` : "MCP Bridge";
  byId("app").classList.toggle("chosen", Boolean(name || account));
  list.revealChosen();
  // While it is still in the page, its MCP App can be torn down.
  const last = document.querySelector("mcp-tool");
  if (last) last.name = undefined;
  if (tool) fill(byId("main"), toolView(tool));
  else if (account) fill(byId("main"), accountView(account));
  else if (name) fill(byId("main"), goneView(name));
  else if (list.entries.length > 0) fill(byId("main"), emptyView("Pick a tool", "Fill in its form, run it, and copy the call into your own code."));
  else fill(byId("main"), emptyView("No tools yet", "They appear here as soon as a server is ready."));
}

/** A server that lists no tools without a key has no call that could ask for one. @param {string} server */
function accountView(server) {
  const accounts = Object.assign(new McpAccounts(), { server, url: bridgeUrl, token: recall("token") || undefined, headers: actingHeaders() });
  return el("div", { className: "account" }, el("a", { className: "back", href: "#" }, "← All tools"), el("h1", { tabIndex: -1 }, "Your keys"), accounts);
}

addEventListener("hashchange", () => {
  if (!drawn) return;
  list.draw();
  showChosen();
  (chosenName() || chosenAccount() ? byId("main").querySelector("h1") : byId("tools").querySelector("a"))?.focus({ preventScroll: true });
  scrollTo(0, 0);
});

addEventListener("keydown", (event) => {
  const target = /** @type {HTMLElement} */ (event.composedPath()[0]);
  if (event.key !== "/" || event.ctrlKey || event.metaKey || target.matches("input, textarea, select")) return;
  list.search.focus();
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
