// Stands in for a language model, so that the example needs no account. Set CHAT_MODEL to use a real one.
import { randomUUID } from "node:crypto";

// Each script yields the tool calls of one step, is given their results as texts, and returns its reply.
const scripts = [
  [/^Call (\S+) ?(\{.*\})?/, function* (name, args = "{}") {
    const [result] = yield [[name, JSON.parse(args)]];
    return `The tool said: ${result.slice(0, 300)}`;
  }],
  [/(upload:.+)$/m, function* (ref) {
    const [text] = yield [["files__read_text_file", { path: ref }], ["files__get_file_info", { path: ref }]];
    const content = `# Summary\n\nIt has ${text.split(/\s+/).filter(Boolean).length} words, and begins:\n\n> ${text.split("\n")[0].slice(0, 200)}\n`;
    yield [["files__write_file", { path: "summary.md", content }]];
    return "I have read your file and written a summary, which you can download above.";
  }],
  [/\b(long )?jobs?\b/i, function* (long) {
    const seconds = long ? 300 : 3;
    const job = (duration, steps) => ["jobs__trigger-long-running-operation", { duration, steps }];
    yield [job(seconds, 2 * seconds), job(seconds + 1, seconds + 1)];
    return "Both jobs have ended.";
  }],
  [/\bremember (\w+)/i, function* (name) {
    yield [["memory__create_entities", { entities: [{ name, entityType: "person", observations: [] }] }]];
    return `I will remember ${name}.`;
  }],
  [/\bforget (\w+)/i, function* (name) {
    const [result] = yield [["memory__delete_entities", { entityNames: [name] }]];
    return /not approved/.test(result) ? `All right, I still know ${name}.` : `I have forgotten ${name}.`;
  }],
  [/\bwho\b/i, function* () {
    const [graph] = yield [["memory__read_graph", {}]];
    const names = [...graph.matchAll(/"name": ?"(\w+)"/g)].map(([, name]) => name);
    return names.length > 0 ? `You have told me of ${new Intl.ListFormat("en").format(names)}.` : "You have told me of nobody yet.";
  }],
  [/\bnotion\b/i, function* () {
    const [result] = yield [["notion__API-get-self", {}]];
    const { name, message } = JSON.parse(result);
    return name ? `Notion knows you as ${name}.` : `Notion has refused: ${message}`;
  }],
  [/\bbudget\b/i, function* () {
    yield [["budget__get-budget-data", {}]];
    return "Here is the budget. Drag the sliders to change it.";
  }],
];

/** Replays the last message's script over the results so far, and gives its next step. */
function nextStep(prompt) {
  const asked = prompt.findLastIndex(({ role }) => role === "user");
  const text = prompt[asked].content.map((part) => part.text).join("\n");
  const [pattern, script] = scripts.find(([one]) => one.test(text)) ?? [];
  if (!script) return { done: true, value: "I only follow a script. Try one of the suggestions, or attach a text file." };
  const running = script(...pattern.exec(text).slice(1));
  const results = new Map(prompt.filter(({ role }) => role === "tool").flatMap(({ content }) => content.map((part) => [part.toolCallId, part.output])));
  let step = running.next();
  for (const { content } of prompt.slice(asked).filter(({ role }) => role === "assistant")) {
    const outputs = content.filter(({ type }) => type === "tool-call").map(({ toolCallId }) => results.get(toolCallId));
    const failure = outputs.find(({ type, value }) => type === "error-text" && !/not approved/.test(value));
    if (failure) return { done: true, value: `That did not work: ${failure.value}` };
    step = running.next(outputs.map(({ value }) => (typeof value === "string" ? value : value[0].text)));
  }
  return step;
}

function partsOf({ done, value }) {
  const usage = { inputTokens: {}, outputTokens: {} };
  const finish = { type: "finish", finishReason: { unified: done ? "stop" : "tool-calls" }, usage };
  if (done) return [{ type: "text-start", id: "1" }, { type: "text-delta", id: "1", delta: value }, { type: "text-end", id: "1" }, finish];
  return [...value.map(([toolName, args]) => ({ type: "tool-call", toolCallId: randomUUID(), toolName, input: JSON.stringify(args) })), finish];
}

export const scriptedModel = {
  specificationVersion: "v4",
  provider: "example",
  modelId: "scripted",
  supportedUrls: {},
  doStream: async ({ prompt }) => ({ stream: ReadableStream.from(partsOf(nextStep(prompt))) }),
};
