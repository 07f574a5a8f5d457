// Lists and calls with an official TypeScript client, answers any question, and prints what it saw as JSON.
// Usage: client-ts.mjs v1|v2 '["URL"] or ["COMMAND", "ARG", ...]' '[{"name": ..., "arguments": ...}]'
const [version, targetJSON, calls] = process.argv.slice(2);
const [target, ...args] = JSON.parse(targetJSON);
const report = { questions: [], results: [] };
const info = { name: "e2e", version: "1" };
const capabilities = { elicitation: { form: {} }, sampling: {} };

/** @param {{params: {message: string, requestedSchema: {required: string[]}}}} request */
function elicit({ params }) {
  report.questions.push(params.message);
  const answers = { name: "Ada", color: "green" };
  return { action: "accept", content: Object.fromEntries(params.requestedSchema.required.map((key) => [key, answers[key]])) };
}

/** @param {{params: {messages: {content: {text: string}}[]}}} request */
function sample({ params }) {
  report.questions.push(params.messages[0].content.text);
  return { role: "assistant", model: "e2e", content: { type: "text", text: "a sampled answer" } };
}

async function connectV1() {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
  const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
  const { CreateMessageRequestSchema, ElicitRequestSchema } = await import("@modelcontextprotocol/sdk/types.js");
  const client = new Client(info, { capabilities });
  client.setRequestHandler(ElicitRequestSchema, elicit);
  client.setRequestHandler(CreateMessageRequestSchema, sample);
  const transport = transportOf(StdioClientTransport, StreamableHTTPClientTransport);
  await client.connect(transport);
  report.revision = transport.protocolVersion;
  return client;
}

async function connectV2() {
  const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const client = new Client(info, { capabilities, versionNegotiation: { mode: "auto" } });
  client.setRequestHandler("elicitation/create", elicit);
  client.setRequestHandler("sampling/createMessage", sample);
  await client.connect(transportOf(StdioClientTransport, StreamableHTTPClientTransport));
  report.revision = client.getNegotiatedProtocolVersion();
  return client;
}

/** @param {Function} Stdio @param {Function} HTTP */
function transportOf(Stdio, HTTP) {
  return args.length > 0 ? new Stdio({ command: target, args }) : new HTTP(new URL(target));
}

const client = await (version === "v1" ? connectV1() : connectV2());
report.tools = (await client.listTools()).tools;
for (const call of JSON.parse(calls)) {
  report.results.push(await client.callTool(call));
}
await client.close();
console.log(JSON.stringify(report));
