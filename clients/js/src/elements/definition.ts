import type { Bridge } from "../bridge.js";
import { BridgeError } from "../errors.js";
import { stringify } from "../json.js";
import { Bell } from "../waiting.js";
import type { Tool } from "../wire.js";

const RETRY_MS = 2000;
const RECHECK_MS = 10_000;

/** Gives a tool's definition, or why there is none, at first and at each change. */
export async function* definitionsOf(bridge: Bridge, name: string, signal: AbortSignal): AsyncGenerator<Tool | Error> {
  for (let known: Tool | Error | undefined; ; await new Bell().wait(known instanceof Error ? RETRY_MS : RECHECK_MS, signal)) {
    const hasTool = known !== undefined && !(known instanceof Error);
    if (hasTool && document.hidden) continue;
    const current = await bridge.getTool(name, { signal }).catch((error: Error) => error);
    signal.throwIfAborted();
    // An outage or a token that has run out says nothing of the tool.
    const isAboutTool = current instanceof BridgeError && current.code === "unknown_tool";
    if (hasTool && current instanceof Error && !isAboutTool) continue;
    if (known === undefined || describe(current) !== describe(known)) yield (known = current);
  }
}

function describe(definition: Tool | Error): string {
  return definition instanceof Error ? definition.message : stringify(definition);
}
