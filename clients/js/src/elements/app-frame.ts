import { html } from "lit-html";
import { Bridge } from "../bridge.js";
import type { TokenProvider } from "../options.js";
import type { Schema } from "../schema.js";
import type { Tool } from "../wire.js";
import type { Drawn } from "./base.js";
import type { User } from "./session.js";
import type { Tracker } from "./tracker.js";

export interface AppFrameOptions {
  user: User;
  tool: Tool;
  tracker: Tracker;
  root: ShadowRoot;
  signal: AbortSignal;
  redraw(): void;
  tell(event: string, detail: unknown): void;
}

export function viewUriOf(tool: Tool): string | undefined {
  const meta: Schema = tool._meta ?? {};
  const uri: unknown = meta.ui?.resourceUri ?? meta["ui/resourceUri"];
  return typeof uri === "string" ? uri : undefined;
}

/** The frame of one call's MCP App. The code that hosts it is loaded only now. */
export class AppFrame {
  failure: string | undefined;

  constructor(options: AppFrameOptions) {
    open(options).catch((error: Error) => {
      if (options.signal.aborted) return;
      this.failure = error.message;
      options.redraw();
    });
  }

  view(): Drawn {
    if (this.failure) return html`<p class="error">The tool's view cannot be shown: ${this.failure}</p>`;
    return html`<iframe part="app" title="The tool's view" sandbox="allow-scripts allow-forms" allow="clipboard-write *"></iframe>`;
  }
}

/** A view may save its state after the element has gone, and does so with its user's last token. */
function outlasting(token: TokenProvider, signal: AbortSignal): TokenProvider {
  let last: string | undefined;
  return {
    get: async () => (signal.aborted ? last : (last = await token.get())),
    replace: async (refused) => (signal.aborted ? undefined : (last = await token.replace(refused))),
  };
}

async function open({ user: { client }, tool, tracker, root, signal, tell }: AppFrameOptions): Promise<void> {
  const { showApp } = await import("./apps.js");
  signal.throwIfAborted();
  await showApp({
    bridge: new Bridge({ ...client, token: outlasting(client.token, signal), retries: 1, headers: { ...client.headers, "X-MCP-View-Of": tool.name } }),
    tool,
    uri: viewUriOf(tool) ?? "",
    args: tracker.state.document?.arguments ?? {},
    outcome: tracker.done.then(() => tracker.state.document?.result ?? undefined),
    frame: root.querySelector("iframe") as HTMLIFrameElement,
    signal,
    onInput: (question, withdrawn) => tracker.ask(question, withdrawn),
    onMessage: (message) => tell("message", message),
  });
}
