// The status page. All that the bridge reports goes into text nodes.

/**
 * @typedef {{status: string, version: string, started: string, tools: number, profile: string, inspect: string, audit: string, storage: string, registry?: string}} Status
 * @typedef {{name: string, state: string, protocol: string, tools: number, processes: number, failing: number, restarts: number, last_exit: string, stderr: string[]}} Server
 * @typedef {{server?: string, tool?: string, decision: string, rule?: string, outcome: string}} Outcome
 * @typedef {{up_to_ms: number | null, calls: number}} Bucket
 * @typedef {{totals: Record<"calls" | "denied" | "flagged" | "failed", number>, http: {requests_total: number}, latency: Bucket[], calls: (Outcome & {calls: number, avg_duration_ms: number})[]}} Stats
 * @typedef {{enabled: boolean, entries: (Outcome & {seq: number, time: string, principal: string, org?: string, request_id?: string, method?: string, duration_ms: number})[]}} Audit
 */

const REFRESH_MS = 1000;
const TIMEOUT_MS = 3000;
const SHOWN_ROWS = 100;
const TOKEN_KEY = "bridge-admin-token";

/** The bridge wants a token, or another one. */
class Refused extends Error {}

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @param {string} tag @param {string} className @param {...(Node | string)} children */
function el(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** Leaves what has not changed alone, so that a selection in it lasts. @param {string} id @param {...HTMLElement} children */
function show(id, ...children) {
  const old = byId(id).children;
  if (old.length !== children.length || children.some((child, i) => !child.isEqualNode(old[i]))) byId(id).replaceChildren(...children);
}

/** @param {string} word */
const badge = (word) => el("span", `badge ${word}`, word);
/** @param {number} n */
const number = (n) => n.toLocaleString(undefined, { maximumFractionDigits: 2 });
/** @param {number} ms */
const duration = (ms) => (ms < 1000 ? `${number(ms)} ms` : `${number(ms / 1000)} s`);
/** @param {Outcome} o */
const outcomeCells = (o) => [o.server ?? "", badge(o.decision), o.rule ?? "", el("span", `badge ${o.outcome === "ok" ? "completed" : o.outcome === "input_required" ? "flag" : "failed"}`, o.outcome)];
/** @param {string} name */
const toolCell = (name) => Object.assign(el("span", "tool", name), { title: name });
const OUTCOME_TITLES = ["Server", "Decision", "Rule", "Outcome"];

/** Leaves out a column that is empty in every row. @param {string[]} titles @param {(Node | string)[][]} rows @param {string} whenEmpty */
function table(titles, rows, whenEmpty) {
  if (rows.length === 0) return el("p", "empty", whenEmpty);
  const filled = titles.map((_, i) => i).filter((i) => rows.some((row) => row[i] !== ""));
  const head = el("tr", "", ...filled.map((i) => el("th", "caption", titles[i])));
  return el("table", "", el("thead", "", head), el("tbody", "", ...rows.map((row) => el("tr", "", ...filled.map((i) => el("td", "", row[i]))))));
}

/** @param {Status} s */
function showStatus(s) {
  show("health", badge(s.status));
  const parts = [`version ${s.version}`, `up since ${new Date(s.started).toLocaleString()}`, s.profile && `profile ${s.profile}`, `scan ${s.inspect}`, `audit ${s.audit}`, `storage ${s.storage}`, s.registry && `registry ${s.registry}`];
  byId("about").textContent = parts.filter(Boolean).join(" · ");
}

/** Each server keeps its element, so that an open log stays open and where it was scrolled to. @param {Server[]} servers */
function showServers(servers) {
  const list = byId("servers");
  while (list.children.length > servers.length) list.lastElementChild?.remove();
  servers.forEach((s, i) => {
    if (!list.children[i]) {
      const facts = Object.assign(el("div", ""), { id: `server-${i}` });
      list.append(el("li", "", facts, el("details", "", el("summary", "", "Last lines of stderr"), el("pre", ""))));
    }
    const counts = [s.protocol && `MCP ${s.protocol}`, `tools ${s.tools}`, `processes ${s.processes}`, s.failing && `failing ${s.failing}`, `restarts ${s.restarts}`];
    const isUp = s.state === "ready" || s.state === "idle";
    const exit = isUp ? el("p", "muted", s.last_exit && `Last exit: ${s.last_exit}`) : el("p", "error", s.last_exit);
    show(`server-${i}`, el("header", "", el("strong", "", s.name), badge(s.state)), el("p", "muted", counts.filter(Boolean).join(" · ")), exit);
    const log = /** @type {HTMLElement} */ (list.children[i].querySelector("pre"));
    const text = s.stderr.join("\n") || "It has written nothing.";
    if (log.textContent !== text) log.textContent = text;
  });
}

/** @param {Bucket[]} buckets */
function showLatency(buckets) {
  const label = (/** @type {number} */ i) => (buckets[i].up_to_ms === null ? `> ${duration(buckets[i - 1].up_to_ms ?? 0)}` : `≤ ${duration(buckets[i].up_to_ms)}`);
  const counts = buckets.map((bucket) => bucket.calls);
  const total = counts.reduce((a, b) => a + b);
  const percentile = (/** @type {number} */ p) => {
    let seen = 0;
    return `p${p} ${label(counts.findIndex((count) => (seen += count) >= (total * p) / 100))}`;
  };
  byId("percentiles").textContent = total ? [50, 95, 99].map(percentile).join(" · ") : "";
  const rows = counts.slice(0, counts.findLastIndex(Boolean) + 1).map((count, i) => {
    const bar = el("div", "bar");
    bar.style.width = `${(100 * count) / Math.max(...counts)}%`;
    return el("div", "", el("span", "muted", label(i)), bar, number(count));
  });
  show("latency", ...(total ? rows : [el("p", "empty", "No call has reached a server yet.")]));
}

/** @param {Stats} stats @param {Status} status */
function showStats({ totals, http, latency, calls }, status) {
  const tiles = { Tools: status.tools, Calls: totals.calls, Failed: totals.failed, Denied: totals.denied, Flagged: totals.flagged, "HTTP requests": http.requests_total };
  show("totals", ...Object.entries(tiles).map(([name, n]) => el("div", "card", el("span", "caption", name), el("strong", "", number(n)))));
  showLatency(latency);
  byId("calls-note").textContent = calls.length > SHOWN_ROWS ? `the ${SHOWN_ROWS} most frequent of ${number(calls.length)} rows` : "since the start";
  const rows = calls.slice(0, SHOWN_ROWS).map((c) => [toolCell(c.tool || (c.server ? `${c.server}: a resource or prompt` : "an unknown name")), ...outcomeCells(c), number(c.calls), duration(c.avg_duration_ms)]);
  show("calls", table(["Tool", ...OUTCOME_TITLES, "Calls", "Mean"], rows, "No calls yet."));
}

/** @param {{users: {principal: string, org: string, memory: number, servers: string[], failing: Record<string, string>}[], total: number}} holders */
function showUsers({ users, total }) {
  byId("users-note").textContent = total > users.length ? `the ${users.length} largest of ${number(total)} holders` : "by user";
  const rows = users.filter((u) => u.principal || u.servers.length > 0).map((u) => {
    // Why a process that is nobody's has failed stands under its server.
    const exits = Object.entries(u.principal ? u.failing : {}).map(([server, exit]) => el("p", "error", `${server}: ${exit}`));
    return [u.principal || "shared", u.org, `${number(Math.round(u.memory / 2 ** 20))} MiB`, u.servers.join(", "), exits.length > 0 ? el("div", "exits", ...exits) : ""];
  });
  show("users", table(["Principal", "Organisation", "Memory", "Processes", "Failing"], rows, "No process is running."));
}

/** @param {Audit} audit */
function showAudit({ enabled, entries }) {
  const rows = entries.toReversed().map((e) => [String(e.seq), el("span", "time", new Date(e.time).toLocaleString()), e.principal, e.org ?? "", toolCell(e.tool || e.method || ""), ...outcomeCells(e), duration(e.duration_ms ?? 0), e.request_id ?? ""]);
  show("audit", table(["Line", "Time", "Principal", "Organisation", "Tool", ...OUTCOME_TITLES, "Took", "Request"], rows, enabled ? "The ledger is empty." : "The ledger is off. Set audit.path to keep one."));
}

/** @param {string} path @param {string | null} token */
async function read(path, token) {
  const reply = await fetch(`api/v1/${path}`, { headers: token ? { Authorization: `Bearer ${token}` } : {}, signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (reply.ok) return reply.json();
  const { detail } = await reply.json().catch(() => ({ detail: `HTTP ${reply.status}` }));
  throw reply.status === 401 || reply.status === 403 ? new Refused(detail) : new Error(detail);
}

/** @param {boolean} signedIn */
function setSignedIn(signedIn) {
  byId("status").hidden = byId("health").hidden = byId("about").hidden = !signedIn;
  byId("sign-in").hidden = signedIn;
  byId("forget").hidden = !sessionStorage.getItem(TOKEN_KEY);
}

async function refresh() {
  const token = sessionStorage.getItem(TOKEN_KEY);
  try {
    const [status, { servers }, stats, holders] = await Promise.all(["status", "servers", "stats", "users"].map((path) => read(path, token)));
    showStatus(status);
    showServers(servers);
    showStats(stats, status);
    showUsers(holders);
    setSignedIn(true);
    byId("status").classList.remove("stale");
    if (!byId("pause").checked) showAudit(await read(`audit?limit=${SHOWN_ROWS}`, token));
    byId("notice").textContent = "";
  } catch (error) {
    if (error instanceof Refused) {
      sessionStorage.removeItem(TOKEN_KEY);
      setSignedIn(false);
      byId("notice").textContent = "";
      byId("refusal").textContent = token ? error.message : "";
      byId("token").focus();
      return;
    }
    show("health", badge("unreachable"));
    for (const state of byId("servers").querySelectorAll(".badge")) state.replaceWith(badge("unknown"));
    byId("status").classList.add("stale");
    byId("notice").textContent = `This page is out of date, and keeps trying: ${/** @type {Error} */ (error).message}`;
  }
  setTimeout(refreshWhenSeen, REFRESH_MS);
}

function refreshWhenSeen() {
  if (document.hidden) document.addEventListener("visibilitychange", refreshWhenSeen, { once: true });
  else void refresh();
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  // A header carries bytes, one to a character.
  sessionStorage.setItem(TOKEN_KEY, String.fromCharCode(...new TextEncoder().encode(byId("token").value.trim())));
  byId("token").value = "";
  byId("sign-in").hidden = true;
  void refresh();
});
byId("forget").addEventListener("click", () => {
  sessionStorage.removeItem(TOKEN_KEY);
  location.reload();
});
void refresh();
