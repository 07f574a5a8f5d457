// The page holds the conversation, as the AI SDK's useChat does in React. Each tool call is shown by <mcp-call>.
const $ = (selector) => document.querySelector(selector);
const report = (problem) => ($("#problem").textContent = problem);
const signedIn = () => /\buser=(\w+)/.exec(document.cookie)?.[1];

const [{ Bridge }, { clearDrafts }] = await Promise.all([
  import("http://127.0.0.1:7557/client.js"),
  import("http://127.0.0.1:7557/elements.js"),
]).catch((error) => {
  report("The bridge does not answer. Start it, and reload this page.");
  throw error;
});

async function token() {
  const reply = await fetch("/token");
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

/** The signed-in user's conversation. */
let chat;

function showUser() {
  const user = signedIn();
  chat?.reply?.abort();
  const kept = JSON.parse(sessionStorage.getItem("chat"));
  chat = user && { user, bridge: new Bridge({ token }), messages: kept?.user === user ? kept.messages : [], shown: new Map() };
  for (const part of ["#who", "#messages", "#composer"]) $(part).hidden = !user;
  $("#sign-in").hidden = Boolean(user);
  $("#name").textContent = user ?? "";
  $("#messages").replaceChildren();
  $("#accounts").close();
  $("mcp-accounts").token = user && token;
  for (const form of document.forms) form.reset();
  report("");
  draw();
}

function draw() {
  $("#attached").textContent = $("#composer").file.files[0]?.name ?? "Attach";
  $("#stop").hidden = !chat?.reply;
  $("#send").hidden = Boolean(chat?.reply);
  if (!chat) return sessionStorage.removeItem("chat");
  for (const { role, parts } of chat.messages) for (const part of parts) drawPart(role, part);
  sessionStorage.setItem("chat", JSON.stringify({ user: chat.user, messages: chat.messages }));
}

function drawPart(role, part) {
  const callId = part.output?.callId;
  if (!callId && part.type !== "text") return;
  if (!chat.shown.has(part)) {
    const element = callId ? Object.assign(document.createElement("mcp-call"), { token, callId }) : document.createElement("p");
    element.className = role;
    chat.shown.set(part, $("#messages").appendChild(element));
  }
  if (!callId) chat.shown.get(part).textContent = part.text.replace(/^upload:.*\//m, "Attached: ");
}

async function send(text, file) {
  const own = chat;
  if (own.reply || !(text || file)) return;
  const { signal } = (own.reply = new AbortController());
  report("");
  draw();
  try {
    const stored = file && (await own.bridge.files.add(file, { signal }));
    own.messages.push({ role: "user", parts: [{ type: "text", text: [text, stored?.ref].filter(Boolean).join("\n") }] });
    $("#composer").reset();
    draw();
    const reply = await fetch("/chat", { method: "POST", body: JSON.stringify({ messages: own.messages }), signal });
    if (!reply.ok) throw new Error(await reply.text());
    const parts = [];
    own.messages.push({ role: "assistant", parts });
    for await (const chunk of chunksOf(reply)) {
      addChunk(parts, chunk);
      draw();
    }
  } catch (error) {
    if (!signal.aborted) report(error.message);
  }
  own.reply = undefined;
  draw();
}

async function* chunksOf(reply) {
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", read; !(read = await reader.read()).done; ) {
    const events = (rest + read.value).split("\n\n");
    rest = events.pop();
    yield* events.filter((event) => event.startsWith("data: {")).map((event) => JSON.parse(event.slice("data: ".length)));
  }
}

function addChunk(parts, { type, toolCallId, toolName, input, output, delta, errorText }) {
  const call = parts.find((part) => part.type === "dynamic-tool" && part.toolCallId === toolCallId);
  if (type === "error") throw new Error(errorText);
  if (type === "start-step") parts.push({ type: "step-start" });
  if (type === "text-start") parts.push({ type: "text", text: "" });
  if (type === "text-delta") parts.findLast((part) => part.type === "text").text += delta;
  if (type === "tool-input-available") parts.push({ type: "dynamic-tool", toolCallId, toolName, input, state: "output-available", output: {} });
  if (type === "tool-output-available") call.output = output;
  if (type === "tool-output-error" && call) Object.assign(call, { state: "output-error", errorText });
}

$("#sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  document.cookie = `user=${event.target.user.value}; SameSite=Lax`;
  showUser();
  $("#composer").text.focus();
});
$("#show-accounts").addEventListener("click", () => $("#accounts").showModal());
$("#sign-out").addEventListener("click", () => {
  document.cookie = "user=; Max-Age=0";
  showUser();
  clearDrafts();
});
$("#composer").addEventListener("submit", (event) => {
  event.preventDefault();
  void send(event.target.text.value.trim(), event.target.file.files[0]);
});
$("#composer").file.addEventListener("change", draw);
$("#suggestions").addEventListener("click", ({ target }) => target.matches("button") && send(target.textContent));
$("#stop").addEventListener("click", () => chat.reply.abort());
addEventListener("mcp-message", ({ detail }) => send(detail.content.map(({ text }) => text).join("\n")));
addEventListener("focus", () => signedIn() !== chat?.user && showUser()); // another tab has signed in or out

// The newest message stays in view, unless the user has scrolled away from it.
let height = 0;
new ResizeObserver(() => {
  const wasAtEnd = scrollY + innerHeight >= height - 80;
  height = document.documentElement.scrollHeight;
  if (wasAtEnd) scrollTo(0, height);
}).observe($("#messages"));

showUser();
