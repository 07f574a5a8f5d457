// An MCP App on the official SDK. Its view needs eval and the origin in its argument, which only its entry in the list declares.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const [origin] = process.argv.slice(2);
const uri = "ui://notes/view";
const mimeType = "text/html;profile=mcp-app";
const view = `<!doctype html><output></output><p></p><script>
  const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  let teardown;
  addEventListener("message", async ({ data }) => {
    if (data.id === "hello") {
      send({ method: "ui/notifications/initialized" });
      await fetch("${origin}", { mode: "no-cors" });
      document.querySelector("output").textContent = eval("'fetched and evaluated'");
    }
    if (data.method === "ui/notifications/tool-input") document.querySelector("p").textContent = "in " + data.params.arguments.colour;
    if (data.method === "ui/resource-teardown") {
      teardown = data.id;
      send({ id: "save", method: "tools/call", params: { name: "save", arguments: {} } });
    }
    if (data.id === "save") send({ id: teardown, result: {} });
  });
  send({ id: "hello", method: "ui/initialize", params: { protocolVersion: "2026-01-26", appInfo: { name: "notes", version: "1" }, appCapabilities: {} } });
</script>`;

let saves = 0;
const says = (text) => ({ content: [{ type: "text", text: String(text) }] });
const server = new McpServer({ name: "notes", version: "1" });
server.registerResource("view", uri, { mimeType, _meta: { ui: { csp: { connectDomains: [origin] } } } }, () => ({ contents: [{ uri, mimeType, text: view }] }));
server.registerTool("show", { inputSchema: { colour: z.string().default("blue") }, _meta: { ui: { resourceUri: uri } } }, () => says("shown"));
server.registerTool("save", {}, () => says(++saves));
server.registerTool("saves", {}, () => says(saves));
await server.connect(new StdioServerTransport());
