import type { Question } from "../options.js";
import type { Result } from "../result.js";
import { returnedAnswer } from "../sign-in.js";
import type { Account, JsonObject, Progress, Tool } from "../wire.js";
import { McpAccounts } from "./accounts.js";
import { McpCall } from "./call.js";
import { McpTool } from "./tool.js";

export { clearDrafts } from "./memory.js";
export { McpAccounts, McpCall, McpTool };

export interface McpAccountsEvents {
  /** The user's keys or account at a server have changed. */
  "mcp-account": CustomEvent<Account>;
  "mcp-error": CustomEvent<Error>;
}

export interface McpCallEvents extends McpAccountsEvents {
  "mcp-progress": CustomEvent<Progress>;
  "mcp-question": CustomEvent<Question>;
  "mcp-result": CustomEvent<Result>;
  /** An MCP App's view has a message for the page's chat. */
  "mcp-message": CustomEvent<{ role: "user"; content: JsonObject[] }>;
}

export interface McpToolEvents extends McpCallEvents {
  /** The tool's definition has been read, and its form is shown. */
  "mcp-load": CustomEvent<Tool>;
  /** The form has been edited. */
  "mcp-input": CustomEvent<JsonObject>;
  /** A call is about to start with these arguments. `preventDefault()` stops it. */
  "mcp-call": CustomEvent<JsonObject>;
}

declare global {
  interface HTMLElementTagNameMap {
    "mcp-accounts": McpAccounts;
    "mcp-call": McpCall;
    "mcp-tool": McpTool;
  }
  interface GlobalEventHandlersEventMap extends McpToolEvents {}
}

if (globalThis.customElements && !customElements.get("mcp-tool")) {
  returnedAnswer(); // before the page's router can drop it
  customElements.define("mcp-accounts", McpAccounts);
  customElements.define("mcp-call", McpCall);
  customElements.define("mcp-tool", McpTool);
}
