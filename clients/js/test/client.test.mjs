// Run by e2e/js_client_test.go. The bridge is behind a path prefix, has auth on, and serves the demo and the fault server.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import * as client from "mcp-bridge-client";

const { BRIDGE_URL: url, BRIDGE_AUTH_TOKEN: token } = process.env;
const connect = (options) => new client.Bridge({ url, token, ...options });
const bridge = connect();
const upTo = (count) => Array.from({ length: count }, (_, i) => i + 1);
const endless = { until: "/no/such/file" };
const accept = (name) => ({ action: "accept", content: { name } });
const count = async (name) => (await bridge.call("fault__stats")).data[name] ?? 0;
const isStream = (to) => to.includes("/events/");

async function until(done) {
  while (!(await done())) await sleep(20);
}

async function stepsOf(from, args) {
  const steps = [];
  await from.call("fault__work", args, { onProgress: (step) => steps.push(step.current) });
  return steps;
}

/** A fetch whose first streams break, in the middle of an event. */
function breaking(times) {
  const state = { left: times };
  state.fetch = async (to, init) => {
    const response = await fetch(to, init);
    if (!isStream(to) || state.left === 0) return response;
    state.left--;
    let room = 900;
    const cut = new TransformStream({
      transform(chunk, out) {
        out.enqueue(chunk.subarray(0, room));
        if ((room -= chunk.length) <= 0) out.terminate();
      },
    });
    return new Response(response.body.pipeThrough(cut), response);
  };
  return state;
}

test("reads health, metrics, servers and tools", async () => {
  assert.equal((await bridge.health()).status, "healthy");
  assert.ok((await bridge.metrics()).http.requests_total > 0);
  assert.deepEqual((await bridge.servers()).map(({ name }) => name).toSorted(), ["demo", "fault"]);
  assert.equal((await connect({ token: async () => token }).listTools({ q: "count words", server: "demo" }))[0].name, "word_count");
});

test("a result has text, data and media URLs that need no token", async () => {
  assert.equal((await bridge.call("word_count", { text: "a b" })).data.words, 2);
  assert.deepEqual((await bridge.call("fault__echo", { text: "[1]" })).data, [1]);
  const plain = await bridge.call("fault__echo", { text: "é\n\n😀" });
  assert.deepEqual([plain.text, plain.data], ["é\n\n😀", undefined]);
  const [image] = (await bridge.call("draw_image")).media;
  assert.equal((await fetch(image.url)).headers.get("Content-Type"), image.mimeType);
});

test("each failure has its own type", async () => {
  await assert.rejects(connect({ token: "wrong" }).listTools(), client.AuthError);
  await assert.rejects(connect({ token: "wrong" }).events()[Symbol.asyncIterator]().next(), client.AuthError);
  for (const name of ["absent", "call", "a/b?c"]) await assert.rejects(bridge.call(name), client.NotFoundError);
  await assert.rejects(bridge.resume("absent").result(), client.NotFoundError);
  await assert.rejects(bridge.call("word_count", { text: 1 }), (e) => e instanceof client.InvalidArgumentsError && e.errors[0].pointer === "/text");
  await assert.rejects(bridge.call("fault__fail"), (e) => e instanceof client.ToolError && e.result.text === "it went wrong");
  await assert.rejects(bridge.call("fault__rpc_error", { code: -32000 }), client.ServerError);
  await assert.rejects(connect({ fetch: async () => new Response("<html>") }).listTools(), { code: "unexpected_reply" });
  await assert.rejects(connect({ retries: 0, fetch: () => Promise.reject(new TypeError("down")) }).health(), client.NetworkError);
  assert.throws(() => connect({ url: "localhost:7557" }), /http:\/\//);
});

test("parallel calls each see every step in order, over one stream", async () => {
  let streams = 0;
  const counting = connect({ fetch: (to, init) => ((streams += isStream(to)), fetch(to, init)) });
  for (const steps of await Promise.all(upTo(12).map(() => stepsOf(counting, { steps: 20 })))) assert.deepEqual(steps, upTo(20));
  assert.equal(streams, 1);
});

/** A client that notes each request's method and first segment. The bridge waits long, so that a slow machine changes nothing. */
function noting(requests) {
  return connect({
    fetch(to, init) {
      requests.push(`${init.method} ${to.slice(url.length).split("/")[0]}`);
      if (init.headers.get("Prefer")?.includes("wait=")) init.headers.set("Prefer", "respond-async, wait=50");
      return fetch(to, init);
    },
  });
}

test("a quick call takes one request, even if it fails or might have reported progress", async () => {
  const requests = [];
  const noted = noting(requests);
  await noted.call("fault__echo", {}, { onProgress() {} });
  assert.deepEqual(requests.splice(0), ["GET events", "POST tools"]);
  assert.equal((await noted.call("fault__echo", { text: "a" })).text, "a");
  assert.equal((await noted.call("fault__echo", { text: "b" }, { onProgress() {} })).text, "b");
  await assert.rejects(noted.call("fault__fail"), client.ToolError);
  assert.equal((await noted.call("draw_image")).media.length, 1);
  assert.deepEqual(requests, Array(4).fill("POST tools"));
});

test("a later call gets every step, though another reader of its stream has had them first", async () => {
  const connectionId = `shared-${Date.now()}`;
  let taken;
  const late = connect({
    connectionId,
    async fetch(to, init) {
      if (isStream(to)) await taken;
      return fetch(to, init);
    },
  });
  await late.call("fault__echo", {}, { onProgress() {} });
  const events = connect({ connectionId }).events()[Symbol.asyncIterator]();
  // Until the other reader is connected, the steps could go to the first stream, which may still be closing.
  assert.equal((await events.next()).value.type, "connected");
  taken = (async () => {
    for await (const { type, data } of events) if (type === "progress" && data.current === 5) return;
  })();
  assert.deepEqual(await stepsOf(late, { steps: 5 }), upTo(5));
});

test("in a browser on HTTP/1, at most two first replies are held at once", async (t) => {
  globalThis.document = {};
  t.after(() => delete globalThis.document);
  const held = [];
  const inPage = connect({ fetch: (to, init) => (init.method === "POST" && held.push(init.headers.get("Prefer")), fetch(to, init)) });
  const results = await Promise.all(upTo(8).map((n) => inPage.call("fault__echo", { text: `${n}` })));
  assert.deepEqual(results.map(({ data }) => data), upTo(8));
  assert.equal(held.filter((prefer) => prefer.includes("wait=")).length, 2);
});

test("at most two calls hold a connection to wait on", async () => {
  let [open, most] = [0, 0];
  const counting = connect({
    fetch(to, init) {
      if (!to.includes("wait=")) return fetch(to, init);
      most = Math.max(most, ++open);
      return fetch(to, init).finally(() => open--);
    },
  });
  const results = await Promise.all(upTo(10).map((n) => counting.call("fault__work", { steps: 2, ms: 300, text: `${n}` })));
  assert.deepEqual(results.map(({ data }) => data), upTo(10));
  assert.ok(most >= 1 && most <= 2, `${most} waits at once`);
});

test("a broken stream loses and repeats no step", async () => {
  const faulty = breaking(2);
  assert.deepEqual(await stepsOf(connect({ fetch: faulty.fetch }), { steps: 30, ms: 5 }), upTo(30));
  assert.equal(faulty.left, 0);
});

test("a call ends even if its stream never opens", async () => {
  const blocked = connect({ fetch: (to, init) => (isStream(to) ? Promise.resolve(new Response("", { status: 403 })) : fetch(to, init)) });
  assert.equal((await stepsOf(blocked, { steps: 3 })).at(-1), 3);
});

test("events resume by themselves, and from a given id", async () => {
  const faulty = breaking(2);
  const reader = connect({ fetch: faulty.fetch });
  await reader.start("fault__work", { steps: 20 });
  const read = async (options) => {
    const steps = [];
    for await (const event of reader.events(options)) {
      if (event.type === "progress") steps.push(event);
      if (event.type === "tool_result") break;
    }
    return steps;
  };
  const all = await read();
  assert.deepEqual(all.map(({ data }) => data.current), upTo(20));
  assert.equal(faulty.left, 0);
  assert.deepEqual(await read({ lastEventId: all[14].id }), all.slice(15));
});

test("a refused answer is asked again with its errors, but not for ever", async () => {
  const asked = [];
  const greeting = await bridge.call("greet", {}, { onInput: (question) => accept(asked.push(question) === 1 ? 7 : "Ada") });
  assert.equal(greeting.text, "Hello, Ada!");
  assert.deepEqual(asked.map(({ errors }) => errors?.[0].pointer), [undefined, "/name"]);
  await assert.rejects(bridge.call("greet", {}, { onInput: () => accept(7) }), client.InvalidArgumentsError);
});

test("a question with no onInput ends call(), and stays open for result()", async () => {
  const error = await bridge.call("greet").catch((e) => e);
  assert.ok(error instanceof client.InputRequiredError);
  await until(async () => (await bridge.resume(error.callId).status()).status === "cancelled");
  const call = await bridge.start("greet");
  await assert.rejects(call.result(), client.InputRequiredError);
  let signal;
  const result = await call.result({ onInput: (question, own) => ((signal = own), call.answer({ [question.key]: accept("Bo") }), new Promise(() => {})) });
  assert.deepEqual([result.text, signal.aborted], ["Hello, Bo!", true]);
});

test("aborting call() cancels the tool, even before the bridge has replied", async () => {
  for (const early of [false, true]) {
    const before = await count("cancelled");
    const stop = new AbortController();
    const aborting = connect({
      async fetch(to, init) {
        const response = await fetch(to, init);
        if (early && init.method === "POST") await until(() => count("running")).then(() => stop.abort());
        return response;
      },
    });
    await assert.rejects(aborting.call("fault__work", { steps: 1, ...endless }, { signal: stop.signal, onProgress: () => stop.abort() }), { name: "AbortError" });
    await until(async () => (await count("cancelled")) === before + 1);
  }
});

test("aborting result() leaves the call for another client to pick up", async () => {
  const first = connect();
  const call = await first.start("fault__work", { steps: 2, ...endless });
  await assert.rejects(call.result({ signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
  assert.deepEqual((await first.calls()).map(({ id, status }) => [id, status]), [[call.id, "running"]]);
  const again = connect().resume(call.id);
  await assert.rejects(again.result({ onProgress: () => again.cancel() }), client.CancelledError);
});

test("a start whose reply is lost runs the tool once", async () => {
  const before = await count("echo");
  let posts = 0;
  const lossy = connect({
    async fetch(to, init) {
      const response = await fetch(to, init);
      if (init.method === "POST" && ++posts < 3) throw new TypeError("lost");
      return response;
    },
  });
  assert.equal((await lossy.call("fault__echo", { text: "once" })).text, "once");
  assert.deepEqual([posts, await count("echo")], [3, before + 1]);
});

test("an answer whose connection is lost is not repeated", async () => {
  let posts = 0;
  const lossy = connect({ fetch: () => (posts++, Promise.reject(new TypeError("lost"))) });
  await assert.rejects(lossy.resume("id").answer({}), client.NetworkError);
  assert.equal(posts, 1);
});

test("Retry-After is waited for, unless it is long", async () => {
  const busy = (seconds) => Response.json({ code: "rate_limited", detail: "slow down" }, { status: 429, headers: { "Retry-After": seconds } });
  const times = [];
  await connect({ fetch: async (to, init) => (times.push(Date.now()) === 1 ? busy("1") : fetch(to, init)) }).call("fault__pid");
  assert.ok(times[1] - times[0] >= 1000);
  await assert.rejects(connect({ fetch: async () => busy("3600") }).call("fault__pid"), { name: "UnavailableError", retryAfter: 3600 });
});

test("a call that is accepted, and then finds its server down, is made again under the same key", async () => {
  const keys = [];
  const down = { id: "down", status: "failed", media: [], error: { code: "server_unavailable", status: 503, detail: "restarting" } };
  const flaky = connect({
    async fetch(to, init) {
      if (init.method === "POST") keys.push(init.headers.get("Idempotency-Key"));
      return keys.length === 1 ? Response.json(down) : fetch(to, init);
    },
  });
  assert.equal((await flaky.call("fault__echo", { text: "back" })).text, "back");
  assert.deepEqual(keys, [keys[0], keys[0]]);
});

test("a key that joins another client's call does not wait on a stream that has none of its events", async () => {
  const args = { steps: 3, text: "joined" };
  const idempotencyKey = `join-${Math.random()}`;
  await bridge.start("fault__work", args, { idempotencyKey });
  const asked = [];
  const other = connect({ fetch: (to, init) => (asked.push(to), fetch(to, init)) });
  for (const round of ["joining", "replaying"]) {
    const steps = [];
    const { text } = await other.call("fault__work", args, { idempotencyKey, onProgress: (step) => steps.push(step.current) });
    assert.deepEqual([text, steps.at(-1), asked.filter(isStream)], ["joined", 3, []], round);
  }
});

test("replies are read with the given parser", async () => {
  const marking = connect({ parse: (text) => ({ ...JSON.parse(text), marked: true }) });
  assert.equal((await marking.health()).marked, true);
});

test("an integer beyond 2^53 keeps its digits, both ways", async () => {
  const id = 9007199254740993n;
  const structured = await bridge.call("fault__raw", { result: { content: [], structuredContent: { id, small: 1, float: 1e300 } } });
  assert.deepEqual(structured.data, { id, small: 1, float: 1e300 });
  assert.deepEqual((await bridge.call("fault__echo", { text: `[${id}]` })).data, [id]);
});

test("a minted token is kept until it is refused, and is then renewed once", async () => {
  const backend = connect({ token: process.env.BRIDGE_ADMIN_TOKEN });
  let minted = 0;
  const user = connect({ token: () => (minted++, backend.mintToken({ user: "a/b" })) });
  await Promise.all([user.listTools(), user.servers()]);
  assert.deepEqual(await user.accounts.list(), []);
  assert.equal(minted, 1);
  assert.equal((await backend.deleteUser("a/b", { data: true })).found.accounts, 0);
  await Promise.all([user.listTools(), user.servers()]);
  assert.equal(minted, 2);
});

test("a stream goes on with a renewed token, and misses nothing", async () => {
  const backend = connect({ token: process.env.BRIDGE_ADMIN_TOKEN });
  let expiresIn = 2;
  const user = connect({ token: () => backend.mintToken({ user: "brief", expiresIn }) });
  const types = [];
  for await (const event of user.events()) {
    types.push(event.type);
    if (event.type === "disconnect") {
      expiresIn = 60;
      await user.call("fault__echo", { text: "meanwhile" }, { onProgress() {} });
    }
    if (event.type === "tool_result") break;
  }
  assert.ok(types.includes("disconnect"), types.join());
});

test("a file goes as the caller says, and the folder can be managed", async () => {
  const file = new File(["é"], "a b.txt", { type: "text/plain" });
  const ways = Object.fromEntries(["base64", "dataUri", "text", "path"].map((way) => [way, new client.Attachment(file, way)]));
  const sent = (await bridge.call("fault__request", { ...ways, nested: [{ filePath: file }] })).data.params.arguments;
  assert.deepEqual([sent.base64, sent.dataUri, sent.text], ["w6k=", "data:text/plain;base64,w6k=", "é"]);
  const stored = (await bridge.files.list()).find(({ path }) => path === sent.nested[0].filePath);
  assert.equal(await (await fetch(stored.url)).text(), "é");
  assert.equal(await (await bridge.files.download(stored.name)).text(), "é");
  const second = await bridge.files.upload(`${stored.name}.2`, file);
  const page = await bridge.files.list({ prefix: stored.name, limit: 1 });
  const rest = await bridge.files.list({ prefix: stored.name, cursor: page.nextCursor });
  assert.deepEqual([...page, ...rest].map(({ name }) => name), [stored.name, second.name]);
  assert.equal(rest[0].modified, second.modified);
  await bridge.files.delete(stored.name);
  await assert.rejects(bridge.files.download(stored.name), client.NotFoundError);
  await assert.rejects(bridge.call("fault__request", { what: file }), /Attachment/);
});

test("resources and prompts can be listed and read", async () => {
  const [[resource], [prompt]] = await Promise.all([bridge.listResources(), bridge.listPrompts()]);
  assert.equal((await bridge.readResource(resource.uri))[0].uri, resource.uri);
  assert.match((await bridge.getPrompt(prompt.name, { text: "a tale" })).messages[0].content.text, /a tale/);
});

/** A fetch that adds members to the JSON replies of the paths that match. */
const adding = (path, members) => async (to, init) => {
  const response = await fetch(to, init);
  return path.test(to) ? Response.json({ ...(await response.json()), ...members }, { status: response.status }) : response;
};

test("a list is a plain array that names the unavailable servers", async () => {
  const unavailable = [{ server: "down", code: "server_unavailable", detail: "it failed to start" }];
  const partial = connect({ fetch: adding(/\/(tools|prompts|resources)/, { unavailable }) });
  for (const method of ["listTools", "listPrompts", "listResources", "listResourceTemplates"]) {
    const list = await partial[method]();
    assert.deepEqual(list.unavailable, unavailable);
    assert.deepEqual(list, [...list]);
    assert.deepEqual((await bridge[method]()).unavailable, []);
  }
});

test("a result or an error names the server that has restarted", async () => {
  const restarted = connect({ fetch: adding(/\/(calls|tools)\//, { server_restarted: "fault" }) });
  assert.equal((await restarted.call("fault__echo")).serverRestarted, "fault");
  await assert.rejects(restarted.call("fault__fail"), { serverRestarted: "fault" });
  assert.equal((await bridge.call("fault__echo")).serverRestarted, undefined);
});
