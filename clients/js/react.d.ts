// Types the elements for React 19. Use it with: import type {} from "mcp-bridge-client/react";
import type { DetailedHTMLProps, HTMLAttributes } from "react";
import type { McpAccounts, McpAccountsEvents, McpCall, McpCallEvents, McpTool, McpToolEvents } from "./dist/elements/index.js";

type Listeners<Events> = { [Name in keyof Events & string as `on${Name}`]?: (event: Events[Name]) => void };
type Common<Element> = DetailedHTMLProps<HTMLAttributes<Element>, Element> & Partial<Pick<McpTool, "url" | "token" | "headers">>;

declare module "react" {
  namespace JSX {
    interface IntrinsicElements {
      "mcp-accounts": Common<McpAccounts> & { server?: string } & Listeners<McpAccountsEvents>;
      "mcp-call": Common<McpCall> & { "call-id": string } & Listeners<McpCallEvents>;
      "mcp-tool": Common<McpTool> & { name: string; args?: McpTool["args"] } & Listeners<McpToolEvents>;
    }
  }
}
