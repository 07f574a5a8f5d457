// Compiled against the types of a running bridge's demo tools. Each expected error must occur.
import { Bridge } from "mcp-bridge-client";
import type { paths } from "./tools.js";

const bridge = new Bridge<paths>();
const counted = await bridge.call("word_count", { text: "one two" });
export const words: number = counted.data.words;
export const later: number = (await (await bridge.start("word_count", { text: "" })).result()).data.lines;
export const resumed: number = (await bridge.resume<"word_count">("id").result()).data.lines;
await bridge.call("greet");
await bridge.call("countdown", { steps: 2 }, { onProgress: (step) => step.current.toFixed() });
await new Bridge().call("anything", { at: "all" });
await new Bridge().call("anything");

// @ts-expect-error no such tool
await bridge.call("wordcount", { text: "" });
// @ts-expect-error a route, and not a tool
await bridge.call("call", { tool_name: "x" });
// @ts-expect-error an argument of the wrong type
await bridge.call("word_count", { text: 1 });
// @ts-expect-error an unknown argument
await bridge.start("countdown", { step: 1 });
// @ts-expect-error a missing argument
await bridge.call("word_count", {});
// @ts-expect-error no arguments at all
await bridge.call("word_count");
// @ts-expect-error the output schema says that it is a number
export const text: string = counted.data.words;
