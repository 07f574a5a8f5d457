// The whole backend. It serves the page, gives each signed-in user a token, and runs the model's loop. It keeps no state.
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { convertToModelMessages, isStepCount, pipeUIMessageStreamToResponse, streamText, toUIMessageStream } from "ai";
import { Bridge } from "mcp-bridge-client";
import { bridgeTools } from "mcp-bridge-client/ai-sdk";
import { scriptedModel } from "./scripted-model.mjs";

const { BRIDGE_URL = "http://127.0.0.1:7557", BRIDGE_ADMIN_TOKEN, CHAT_MODEL, PORT = 8000, TOKEN_SECONDS = 900 } = process.env;
const admin = new Bridge({ url: BRIDGE_URL, token: BRIDGE_ADMIN_TOKEN });
const model = CHAT_MODEL ?? scriptedModel;
const instructions = "To give a tool one of the user's files, pass its ref, such as upload:notes.txt, as the argument.";
const PAGES = { "/": ["index.html", "text/html"], "/page.js": ["page.js", "text/javascript"], "/page.css": ["page.css", "text/css"] };

// This believes whatever name the browser gives. Put your app's own session check here.
const userOf = (request) => /\buser=(\w+)/.exec(request.headers.cookie)?.[1];

// A stop can leave a call with no result, and the AI SDK refuses a history that has one.
const closed = (part) => (part.state === "input-available" ? { ...part, state: "output-error", errorText: "Stopped. It may have run in part." } : part);

async function chat(user, request, response) {
  const stop = new AbortController();
  response.on("close", () => stop.abort());
  const tools = await bridgeTools(admin.forUser(user));
  const history = (await json(request)).messages.map((message) => ({ ...message, parts: message.parts.map(closed) }));
  const messages = await convertToModelMessages(history, { tools });
  const result = streamText({ model, instructions, tools, messages, stopWhen: isStepCount(10), abortSignal: stop.signal });
  await pipeUIMessageStreamToResponse({ response, stream: toUIMessageStream({ stream: result.stream, tools }) });
}

async function route(request, response) {
  const { pathname } = new URL(request.url, "http://localhost");
  const user = userOf(request);
  if (Object.hasOwn(PAGES, pathname)) {
    const [name, type] = PAGES[pathname];
    const text = await readFile(new URL(name, import.meta.url), "utf8");
    response.writeHead(200, { "Content-Type": `${type}; charset=utf-8` }).end(text.replaceAll("http://127.0.0.1:7557", BRIDGE_URL));
  } else if (!user) {
    response.writeHead(401).end("Sign in first.");
  } else if (pathname === "/token") {
    const minted = await admin.mintToken({ user, expiresIn: Number(TOKEN_SECONDS) });
    response.writeHead(200, { "Cache-Control": "no-store" }).end(JSON.stringify(minted));
  } else if (pathname === "/chat" && request.method === "POST") {
    await chat(user, request, response);
  } else {
    response.writeHead(404).end();
  }
}

const server = createServer((request, response) => route(request, response).catch((error) => {
  console.error(error.message);
  if (!response.headersSent) response.writeHead(503, { "Content-Type": "text/plain" });
  response.end("The app cannot use its tools just now. Check that the bridge is running.");
}));
server.listen(PORT, "127.0.0.1", () => console.error(`Open http://localhost:${server.address().port}/`));
