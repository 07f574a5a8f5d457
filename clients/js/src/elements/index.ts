import type { Question } from "../options.js";
import type { Result } from "../result.js";
import { returnedAnswer } from "../sign-in.js";
import type { JsonObject, Progress, Tool } from "../wire.js";
import { McpCall } from "./call.js";
import { McpTool } from "./tool.js";

export { clearDrafts } from "./memory.js";
export { McpCall, McpTool };

export interface McpCallEvents {
  "mcp-progress": CustomEvent<Progress>;
  "mcp-question": CustomEvent<Question>;
  "mcp-result": CustomEvent<Result>;
  "mcp-error": CustomEvent<Error>;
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
    "mcp-call": McpCall;
    "mcp-tool": McpTool;
  }
  interface GlobalEventHandlersEventMap extends McpToolEvents {}
}

if (globalThis.customElements && !customElements.get("mcp-tool")) {
  returnedAnswer(); // before the page's router can drop it
  customElements.define("mcp-call", McpCall);
  customElements.define("mcp-tool", McpTool);
}
