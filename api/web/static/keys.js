// The page at which the user of an MCP client enters their keys. Its link names no user, so one that is passed on stores nothing for the sender.
import { McpAccounts } from "../elements.js";

const status = /** @type {HTMLElement} */ (document.querySelector("[role=status]"));
const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const holder = /** @type {HTMLElement} */ (document.getElementById("accounts"));
const server = new URLSearchParams(location.search).get("server") ?? undefined;

/** Without a token, the bridge may know this browser by a cookie, or need no credential. @param {string} [token] @param {string} [org] */
function show(token, org) {
  const accounts = Object.assign(new McpAccounts(), { server, token, headers: org ? { "X-Org-Id": org } : undefined });
  accounts.addEventListener("mcp-error", ({ detail }) => {
    const wantsOrg = detail.message.includes("X-Org-Id");
    if (detail.name !== "AuthError" && !wantsOrg) return;
    accounts.remove();
    form.hidden = false;
    /** @type {HTMLElement} */ (document.getElementById("org")).hidden &&= !wantsOrg;
    status.textContent = wantsOrg ? "Name your organisation too." : token ? detail.message : "";
  });
  accounts.addEventListener("mcp-account", ({ detail }) => {
    status.textContent = detail.state === "connected" ? "Your key is saved. You can close this page." : "";
  });
  form.hidden = true;
  status.textContent = "";
  holder.replaceChildren(accounts);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const given = new FormData(form);
  show(String(given.get("token")).trim(), String(given.get("org")).trim());
});
show();
