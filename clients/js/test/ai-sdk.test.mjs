// Run by e2e/chat_test.go, with the real AI SDK. The bridge serves server-filesystem, the demo and the fault server.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { isStepCount, streamText } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { Bridge, DeniedError } from "mcp-bridge-client";
import { bridgeTools } from "mcp-bridge-client/ai-sdk";

const admin = new Bridge({ url: process.env.BRIDGE_URL, token: process.env.BRIDGE_ADMIN_TOKEN });
const page = admin.forUser("ann");
const runsOf = async (tool) => (await page.call("f__stats")).data[tool] ?? 0;

/** Has a model make one call, and gives what the model is told. `onOutput` gets what the page does. */
async function chat(toolName, args, { toolCallId = randomUUID(), onOutput = () => {}, abortSignal, user = "ann" } = {}) {
  const finish = (unified) => ({ type: "finish", finishReason: { unified }, usage: { inputTokens: {}, outputTokens: {} } });
  const steps = [[{ type: "tool-call", toolCallId, toolName, input: JSON.stringify(args) }, finish("tool-calls")], [finish("stop")]];
  const model = new MockLanguageModelV4({ doStream: async () => ({ stream: ReadableStream.from(steps.shift()) }) });
  const tools = await bridgeTools(admin.forUser(user));
  for await (const part of streamText({ model, tools, prompt: "go", stopWhen: isStepCount(2), abortSignal }).stream) {
    assert.doesNotMatch(part.type, /error/, part.error);
    if (part.type === "tool-result") await onOutput(part.output);
  }
  return model.doStreamCalls[1]?.prompt.at(-1).content[0].output;
}

test("progress and the call's id reach the page", async () => {
  const outputs = [];
  await chat("f__work", { steps: 3, ms: 200 }, { onOutput: (output) => outputs.push(output) });
  assert.ok(outputs.some(({ progress }) => progress?.total === 3));
  assert.equal(new Set(outputs.map(({ callId }) => callId)).size, 1);
  assert.equal((await page.resume(outputs[0].callId).status()).status, "completed");
});

test("a tool call's id is its key, unless the model only counts", async () => {
  const toolCallId = `toolu_${randomUUID()}`;
  for (const _ of [1, 2]) await chat("f__pid", {}, { toolCallId });
  assert.equal(await runsOf("pid"), 1);
  assert.equal((await page.findCall(toolCallId)).tool, "f__pid");
  for (const _ of [1, 2]) await chat("f__pid", {}, { toolCallId: "call_0" });
  assert.equal(await runsOf("pid"), 3);
});

test("a tool call's id may be longer than a key", async () => {
  const before = await runsOf("pid");
  const start = `call_${randomUUID()}__thought__${"Q".repeat(900)}`;
  for (const end of ["a", "a", "b"]) assert.equal((await chat("f__pid", {}, { toolCallId: start + end })).type, "text");
  assert.equal(await runsOf("pid"), before + 2);
});

test("a call that is aborted while its token is minted is not sent", async () => {
  const stop = new AbortController();
  const sent = [];
  const token = async () => {
    stop.abort();
    return "token";
  };
  const client = new Bridge({ url: admin.url, token, fetch: async (url) => Response.json({ id: String(sent.push(url)) }) });
  await assert.rejects(client.functions.call("f__pid", {}, { signal: stop.signal }), { name: "AbortError" });
  await new Promise((resolve) => setTimeout(resolve));
  assert.deepEqual(sent, []);
});

test("an abort cancels the call", async () => {
  const stop = new AbortController();
  let id;
  const onOutput = ({ callId }) => stop.abort(void (id = callId));
  await chat("f__work", { until: "/no/such/file" }, { onOutput, abortSignal: stop.signal });
  assert.equal((await page.resume(id).ending()).status, "cancelled");
});

test("the page answers, and the model hears of a refusal", async () => {
  const answering = (answer) => {
    let isAnswered = false;
    return ({ callId }) => {
      if (!isAnswered) void page.resume(callId).ending({ onInput: () => answer });
      isAnswered = true;
    };
  };
  const greeted = await chat("demo__greet", {}, { onOutput: answering({ action: "accept", content: { name: "Ada" } }) });
  assert.deepEqual(greeted, { type: "text", value: "Hello, Ada!" });
  const declined = await chat("f__env", {}, { onOutput: answering({ action: "decline" }) });
  assert.deepEqual(declined, { type: "error-text", value: "the call was not approved, so it did not run" });
  await assert.rejects(page.call("f__env", {}, { onInput: () => ({ action: "decline" }) }), DeniedError);
  assert.match((await chat("files__write_file", { path: "x" })).value, /content/);
});

test("a client waits while another answers", async () => {
  const call = await page.start("demo__greet");
  const waiting = admin.forUser("ann").resume(call.id).result({ answeredElsewhere: true });
  await call.result({ onInput: () => ({ action: "accept", content: { name: "Bo" } }) });
  assert.equal((await waiting).text, "Hello, Bo!");
});

test("a long upload is named, cut, and read to its end", async () => {
  const whole = Array.from({ length: 8000 }, (_, line) => `line ${line} é😀`).join("\n");
  const { ref } = await page.files.add(new File([whole], "long.txt"));
  let read = "";
  for (let next = ["files__read_text_file", { path: ref }]; next; ) {
    const [text, notice] = (await chat(...next)).value.split("\n\n[The result is cut");
    assert.ok([...text].length <= 20_000);
    read += text;
    const [, name, args] = /call (\w+) with (\{.*\})/.exec(notice) ?? [];
    next = name && [name, JSON.parse(args)];
  }
  assert.equal(read, whole);
  assert.equal((await chat("files__read_text_file", { path: ref }, { user: "bob" })).type, "error-text");
});

test("an image goes as an image, and a written file as a link", async () => {
  const picture = Buffer.from((await page.call("demo__draw_image")).content.find(({ data }) => data).data, "base64");
  const { ref } = await page.files.add(new File([picture], "a.png"));
  const outputs = [];
  const { value: [words, image] } = await chat("files__read_media_file", { path: ref }, { onOutput: (output) => outputs.push(output) });
  assert.deepEqual([image.type, image.mediaType, image.data.data], ["file", "image/png", picture.toString("base64")]);
  assert.ok(words.text.length < 500 && JSON.stringify(outputs).length < 1000);
  const [, link] = /upload:out\.txt.* (http\S+)/.exec((await chat("files__write_file", { path: "out.txt", content: "made" })).value);
  assert.equal(await (await fetch(link)).text(), "made");
});

test("a file that is passed twice is stored once", async () => {
  for (const _ of [1, 2]) await page.call("files__get_file_info", { path: new File(["same"], "twice.txt") });
  assert.equal((await page.files.list()).filter(({ name }) => name.endsWith("twice.txt")).length, 1);
});
