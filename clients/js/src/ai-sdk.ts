// Gives a user's tools to the AI SDK.
import { type Tool, dynamicTool, jsonSchema } from "ai";
import type { Bridge } from "./bridge.js";
import { NotFoundError } from "./errors.js";
import type { FunctionCallOptions } from "./functions.js";
import type { Abortable } from "./options.js";
import { Bell } from "./waiting.js";
import type { Excerpt, Progress } from "./wire.js";

/** What the page gets. The outputs before the last have only `callId` and `progress`. Give `callId` to `<mcp-call>`. */
export interface ToolOutput extends Partial<Omit<Excerpt, "images">> {
  /** The images stay on the bridge, so that they do not travel with each later message. */
  hasImages?: boolean;
  progress?: Progress;
}

export interface ToolsOptions extends Abortable {
  /** Only the tools that match these words. */
  q?: string;
  /** The most characters of a result that the model gets at once. 20,000 by default. */
  maxLength?: number;
}

type ModelOutput = Awaited<ReturnType<NonNullable<Tool["toModelOutput"]>>>;

/** The tools of a client's user, for `streamText`, `generateText` or an agent. Their questions are answered in the page. */
export async function bridgeTools(bridge: Bridge, { q, maxLength, signal }: ToolsOptions = {}): Promise<Record<string, Tool>> {
  const definitions = await bridge.functions.list({ q, signal });
  return Object.fromEntries(definitions.map(({ function: { name, description, parameters } }) => [name, dynamicTool({
    description,
    inputSchema: jsonSchema(parameters),
    execute: (args, { toolCallId, abortSignal }) => outputsOf(bridge, name, args, { toolCallId, maxLength, signal: abortSignal }),
    toModelOutput: ({ output }) => forModel(bridge, output as ToolOutput),
  })]));
}

async function* outputsOf(bridge: Bridge, name: string, args: unknown, options: FunctionCallOptions): AsyncGenerator<ToolOutput> {
  const bell = new Bell();
  const state: { latest: ToolOutput; hasEnded: boolean } = { latest: {}, hasEnded: false };
  const report = (news: ToolOutput) => {
    state.latest = { ...state.latest, ...news };
    bell.ring();
  };
  const end = () => {
    state.hasEnded = true;
    bell.ring();
  };
  const outcome = bridge.functions.call(name, args, { ...options, onStart: (callId) => report({ callId }), onProgress: (progress) => report({ progress }) });
  outcome.then(end, end);
  while (!state.hasEnded) {
    // A repeat keeps a proxy from cutting the page's connection while a call waits.
    await bell.wait(15_000);
    if (state.latest.callId && !state.hasEnded) yield state.latest;
  }
  const { images, ...output } = await outcome;
  yield { ...output, hasImages: images.length > 0 };
}

async function forModel(bridge: Bridge, { callId, text, isError, hasImages }: ToolOutput): Promise<ModelOutput> {
  if (text === undefined) return { type: "error-text", value: "The chat was stopped before this call had ended. It may have run in part." };
  if (isError) return { type: "error-text", value: text };
  if (!hasImages || !callId) return { type: "text", value: text };
  try {
    const { images } = await bridge.functions.excerpt(callId, { maxLength: 1 });
    const files = images.map(({ mimeType, data }) => ({ type: "file" as const, mediaType: mimeType, data: { type: "data" as const, data } }));
    return { type: "content", value: [{ type: "text", text }, ...files] };
  } catch (error) {
    if (!(error instanceof NotFoundError)) throw error;
    return { type: "text", value: `${text}\n[The images are no longer kept.]` };
  }
}
