// Hosts the view of an MCP App. It is loaded only for a tool that has one.
import "./no-eval.js"; // oxlint-disable-line import/no-unassigned-import
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";
import type { Bridge } from "../bridge.js";
import { ToolError } from "../errors.js";
import { stringify } from "../json.js";
import type { WaitOptions } from "../options.js";
import type { Schema } from "../schema.js";
import type { JsonObject, RawResult, Tool } from "../wire.js";

const MAX_HEIGHT = 2000;
const TEARDOWN_MS = 3000;

export interface AppOptions {
  /** A client that the bridge holds to this view's own server. */
  bridge: Bridge;
  tool: Tool;
  uri: string;
  args: JsonObject;
  /** Gives nothing for a call that ended without a result. */
  outcome: Promise<RawResult | undefined>;
  frame: HTMLIFrameElement;
  signal: AbortSignal;
  onInput: WaitOptions["onInput"];
  onMessage(message: unknown): void;
}

/** A view gets plain JSON, which has no BigInt. */
const plain = (value: unknown): any => JSON.parse(stringify(value));

/** A view draws from the arguments, so it needs those that the server fills in too. */
function defaultsOf(tool: Tool): JsonObject {
  const properties = Object.entries<Schema>((tool.inputSchema as Schema)?.properties ?? {});
  return Object.fromEntries(properties.flatMap(([name, property]) => (property?.default === undefined ? [] : [[name, property.default]])));
}

export async function showApp(options: AppOptions): Promise<void> {
  const { bridge, uri, frame, signal } = options;
  const [resource] = await bridge.readResource(uri, { signal });
  if (!resource?.mimeType?.startsWith("text/html") || !frame.contentWindow) throw new Error(`${uri} is not a view in HTML`);
  const html = resource.text ?? new TextDecoder().decode(Uint8Array.from(atob(resource.blob ?? ""), (byte) => byte.charCodeAt(0)));
  const csp = (resource._meta?.ui as Schema)?.csp ?? (await listedPolicy(options));
  signal.throwIfAborted();
  // The view may still call its server while it is torn down.
  const ended = new AbortController();
  const host = newHost({ ...options, signal: ended.signal });
  signal.addEventListener("abort", () => void tearDown(host, frame).finally(() => ended.abort()));
  host.onsandboxready = () => void host.sendSandboxResourceReady({ html });
  host.oninitialized = async () => {
    await host.sendToolInput({ arguments: plain({ ...defaultsOf(options.tool), ...options.args }) });
    const result = await options.outcome;
    if (!signal.aborted) await (result ? host.sendToolResult(plain(result)) : host.sendToolCancelled({}));
  };
  await host.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));

  const declared = Object.entries<unknown>(csp ?? {});
  const policy = new URLSearchParams(declared.flatMap(([kind, origins]) => [origins].flat().map((origin) => [kind, String(origin)])));
  frame.contentWindow.location.replace(`${bridge.url}/app-frame?${policy}`); // setting src could add to the page's history
}

/** A server may declare the policy on the resource's entry in its list instead. */
async function listedPolicy({ bridge, uri, signal }: AppOptions): Promise<Schema> {
  const listed = await bridge.listResources({ signal });
  return (listed.find((entry) => entry.uri === uri)?._meta?.ui as Schema)?.csp;
}

/** Gives a view a moment to save its state. Its frame goes on, hidden, while the element shows something else. */
async function tearDown(host: AppBridge, frame: HTMLIFrameElement): Promise<void> {
  if (frame.isConnected && host.getAppCapabilities()) {
    frame.hidden = true;
    // Any other way of moving a frame would reload it.
    (document.body as { moveBefore?(node: Node, child: null): void }).moveBefore?.(frame, null);
    await host.teardownResource({}, { timeout: TEARDOWN_MS }).catch(() => {});
  }
  frame.remove();
  await host.close();
}

function newHost({ bridge, tool, frame, signal, onInput, onMessage }: AppOptions): AppBridge {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const context = () => {
    const scheme = getComputedStyle(frame).colorScheme;
    const isDark = scheme.includes("dark") && (dark.matches || !scheme.includes("light"));
    return {
      theme: isDark ? "dark" : "light", platform: "web", locale: navigator.language, displayMode: "inline", availableDisplayModes: ["inline"],
      containerDimensions: { maxHeight: MAX_HEIGHT }, toolInfo: { tool: plain(tool) },
    } satisfies Parameters<AppBridge["setHostContext"]>[0];
  };
  const capabilities = { openLinks: {}, serverTools: {}, serverResources: {}, logging: {}, message: { text: {} } };
  const host = new AppBridge(null, { name: "mcp-bridge", version: "1" }, capabilities, { hostContext: context() });
  dark.addEventListener("change", () => host.setHostContext(context()), { signal });

  host.oncalltool = async ({ name, arguments: args }) => {
    try {
      return plain((await bridge.call(name, args, { onInput, signal })).raw);
    } catch (error) {
      if (error instanceof ToolError) return plain(error.result.raw);
      throw new Error((error as Error).message, { cause: error });
    }
  };
  host.onreadresource = async ({ uri }) => ({ contents: plain(await bridge.readResource(uri, { signal })) });
  host.onlistresources = async () => ({ resources: plain(await bridge.listResources({ signal })) });
  host.onsizechange = ({ height }) => {
    if (height !== undefined) frame.style.height = `${Math.min(height, MAX_HEIGHT)}px`;
  };
  // A link that a view opens by itself could carry off what it has read, so the user sees it first.
  host.onopenlink = async ({ url }) => {
    const answer = await onInput?.({ key: "link", message: "The tool's view wants to open this link.", url }, signal);
    return { isError: answer?.action !== "accept" };
  };
  host.onmessage = async (message) => { // oxlint-disable-line unicorn/prefer-add-event-listener
    onMessage(message);
    return {};
  };
  return host;
}
