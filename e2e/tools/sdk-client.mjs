// Drives a bridge with the official handshake-era client, and prints what it saw as JSON.
// Usage: sdk-client.mjs URL TOKEN '[{"name": ..., "arguments": ...}]'
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [url, token, calls] = process.argv.slice(2);
const report = { results: [], progress: [] };
const transport = new StreamableHTTPClientTransport(new URL(url), {
  requestInit: { headers: { Authorization: `Bearer ${token}` } },
});
const client = new Client({ name: "e2e", version: "1" });
await client.connect(transport);
await client.ping();

report.sessionId = transport.sessionId;
report.tools = (await client.listTools()).tools;
const onprogress = ({ progress }) => report.progress.push(progress);
for (const call of JSON.parse(calls)) {
  report.results.push(await client.callTool(call, undefined, { onprogress }));
}
report.unknownToolCode = await client.callTool({ name: "no_such_tool" }).catch((error) => error.code);

await transport.terminateSession();
await client.close();
console.log(JSON.stringify(report));
