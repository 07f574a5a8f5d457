// Checks that the elements send what the user meant once, belong to the present user, and tell the truth.
// The page reaches the bridge at URL over PROTOCOL, and this script reaches it at DIRECT.
//
//   trust-browser.mjs CHROMIUM SITE URL PROTOCOL DIRECT ADMIN_TOKEN FOLDER
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { Bridge } from "../../api/web/client.js";

const [executablePath, site, url, protocol, direct, adminToken, folder] = process.argv.slice(2);
const admin = new Bridge({ url: direct, token: adminToken });
const nameOf = (user) => `${user}-${protocol.slice(0, 2)}`;
const mint = async (user, expiresIn) => (await admin.mintToken({ user: nameOf(user), expiresIn })).token;
const [ann, bob] = ["ann", "bob"].map((user) => admin.forUser(nameOf(user)));
const tokens = { ann: await mint("ann"), bob: await mint("bob") };
const runsOf = async (user, tool) => (await user.call("f__stats")).data[tool] ?? 0;
const textOf = async (user, name) => (await user.files.download(name)).text();
const browser = await chromium.launch({ executablePath, args: ["--no-proxy-server"] });
const faults = [];
let context;
let page;

const field = (name) => page.getByLabel(name, { exact: true });
const button = (name) => page.getByRole("button", { name, exact: true });
const press = (name) => button(name).click();
const reaches = (state) => page.locator(`.badge.${state}`).waitFor();
const onTool = (act, given) => page.locator("mcp-tool").evaluate(act, given);
const stored = () => page.evaluate(() => JSON.stringify(sessionStorage));
const tag = (name, args = {}, token = tokens.ann) => `<mcp-tool name="${name}" token="${token}" args='${JSON.stringify(args)}'></mcp-tool>`;
const visit = (body, hash = "") =>
  page.goto(`${site}/?${new URLSearchParams({ bridge: url, body: `<script type="module" src="${url}/elements.js"></script>${body}` })}${hash}`);

async function open(...tool) {
  await visit(tag(...tool));
  await button("Run").waitFor();
}

/** Gives the element a function that returns the page's `window.token`, or throws without one. */
function signInAs(token) {
  return onTool((tool, given) => {
    window.token = given;
    tool.token = window.getToken ??= () => window.token ?? JSON.parse("");
  }, token);
}

const flows = {
  async typesFromFieldToField() {
    await open("files__write_file");
    assert.equal(await page.evaluate((at) => performance.getEntriesByName(`${at}/elements.js`)[0].nextHopProtocol, url), protocol);
    await field("path").click();
    await page.keyboard.type("new.txt\n");
    await page.keyboard.press("Tab");
    await page.keyboard.type("hello world");
    await page.keyboard.press("Control+Enter");
    await page.getByRole("link", { name: "new.txt" }).waitFor();
    assert.equal(await textOf(ann, "new.txt"), "hello world");

    await field("content").fill("");
    await reaches("earlier");
    for (const key of ["Alt+F10", "Space", "Control+Enter"]) await page.keyboard.press(key);
    await reaches("completed");
    assert.equal(await textOf(ann, "new.txt"), "");
    assert.equal(await button("Send content empty").getAttribute("aria-pressed"), "false");
  },

  async neverSendsACallThatWasLeft() {
    await open("files__write_file", { path: "kept.txt", content: "old" });
    await context.setOffline(true);
    await press("Run");
    await reaches("reconnecting");
    await page.goto("about:blank");
    await context.setOffline(false);
    await ann.files.upload("kept.txt", new Blob(["newer"]));
    await open("files__write_file", { path: "kept.txt", content: "old" });
    await page.getByText("never reached the bridge").waitFor();
    assert.equal(await textOf(ann, "kept.txt"), "newer");
  },

  async runsEachTimeThatItIsToldTo() {
    await open("f__echo");
    const said = () => onTool(async (tool, texts) => {
      const results = [];
      tool.addEventListener("mcp-result", ({ detail }) => results.push(detail.text));
      for (const text of texts) await Object.assign(tool, { args: { text } }).run();
      await Promise.all(texts.map((text) => Object.assign(tool, { args: { text } }).run()));
      return results.join("");
    }, ["x", "y", "x"]);
    assert.equal(await said(), "xyxxyx");
    await page.reload();
    assert.equal(await said(), "xyxxyx");
    assert.equal(await runsOf(ann, "echo"), 12);
  },

  async keepsTheOrderOfRunsThatWait() {
    await open("f__work");
    const said = await onTool(async (tool) => {
      const results = [];
      const run = (text) => Object.assign(tool, { args: { text, steps: 1, ms: text === "y" ? 300 : 1 } }).run();
      tool.addEventListener("mcp-result", ({ detail }) => results.push(detail.text));
      const last = new Promise((resolve) => tool.addEventListener("mcp-result", () => resolve(run("z")), { once: true }));
      await Promise.all([run("x"), run("y"), run("x"), last]);
      return results.join("");
    });
    assert.equal(said, "xyxz");
  },

  async marksAResultWhoseArgumentsChangedBeforeItsCallBegan() {
    await open("f__echo", { text: "sent" });
    await onTool(async (tool) => {
      const running = tool.run();
      tool.args = { text: "other" };
      await running;
    });
    assert.equal(await page.locator(".badge").textContent(), "from other arguments");
  },

  async sendsNoCallThatWasCancelledOrGrewOldWhileItWaitedForAToken() {
    await page.clock.install();
    await visit('<mcp-tool name="f__pid"></mcp-tool>');
    await onTool((tool, token) => void (tool.token = () => Promise.resolve(window.held).then(() => token)), tokens.ann);
    for (const [wait, state] of [[() => press("Cancel"), "cancelled"], [() => page.clock.fastForward(31_000), "unsent"]]) {
      await button("Run").waitFor();
      await page.evaluate(() => void (window.held = new Promise((resolve) => (window.release = resolve))));
      await press("Run");
      await reaches("starting");
      await wait();
      await page.evaluate(() => window.release());
      await reaches(state);
    }
    assert.equal(await runsOf(ann, "pid"), 0);
  },

  async hidesTheLastUserWhileTheNextTokenIsAwaited() {
    await open("demo__echo");
    await field("message").fill("private");
    await onTool((tool) => void (tool.token = () => new Promise((resolve) => (window.release = resolve))));
    await page.getByText("Loading…").waitFor();
    assert.doesNotMatch(await stored(), /private/);
    await page.evaluate((token) => window.release({ token, expiresAt: Date.now() / 1000 + 600 }), tokens.ann);
    assert.equal(await field("message").inputValue(), "private");
    assert.match(await stored(), /private/);
  },

  async cancelsStraightAfterRun() {
    await open("f__work", { until: "/no/such/file" });
    for (const waitsForStart of [false, true]) {
      assert.equal(await onTool(async (tool, waits) => {
        const failure = new Promise((resolve) => tool.addEventListener("mcp-error", ({ detail }) => resolve(detail.name)));
        const started = new Promise((resolve) => tool.addEventListener("mcp-call", () => setTimeout(resolve)));
        const running = tool.run();
        if (waits) await started;
        await tool.cancel();
        await running;
        return failure;
      }, waitsForStart), "CancelledError");
    }
  },

  async keepsTagsApartAndDropsADraftOfAnotherSchema() {
    const addTwo = () => page.evaluate((token) => {
      for (const _ of [1, 2]) {
        const root = document.body.appendChild(document.createElement("div")).attachShadow({ mode: "open" });
        root.append(Object.assign(document.createElement("mcp-tool"), { name: "demo__echo", token }));
      }
    }, tokens.ann);
    const values = async () => [await field("message").nth(0).inputValue(), await field("message").nth(1).inputValue()];
    await visit("");
    await addTwo();
    await field("message").nth(1).fill("second");
    await button("Run").nth(1).click();
    await reaches("completed");
    await page.reload();
    await addTwo();
    assert.deepEqual(await values(), ["", "second"]);
    await page.locator("mcp-tool").nth(1).locator("mcp-call").waitFor();
    assert.equal(await page.locator("mcp-call").count(), 1);
    const inputSchema = { properties: { message: { type: "number" } } };
    await page.route(`${url}/tools/demo__echo`, (route) => route.fulfill({ json: { name: "demo__echo", inputSchema } }));
    await page.reload();
    await addTwo();
    assert.deepEqual(await values(), ["", ""]);
  },

  async showsTheNextUserNothingOfTheFirst() {
    await visit('<mcp-tool name="memory__delete_entities"></mcp-tool>');
    await signInAs(tokens.ann);
    await press("Add to entityNames");
    await page.keyboard.type("private");
    await press("Run");
    await button("Approve").waitFor();
    await signInAs(await mint("ann"));
    await signInAs(undefined);
    await page.getByText("could not get a token").waitFor();
    assert.doesNotMatch(await stored(), /private/);
    await signInAs(tokens.ann);
    await button("Approve").waitFor();
    await signInAs(tokens.bob);
    await page.getByText("Run the tool to see").waitFor();
    assert.equal(await page.getByRole("textbox").count(), 0);
    assert.doesNotMatch(await stored(), /private|ann/);
    await press("Add to entityNames");
    await page.keyboard.type("draft");
    await onTool((tool) => (tool.token = undefined));
    await page.getByRole("alert").waitFor();
    assert.doesNotMatch(await stored(), /draft/);
  },

  async sendsNoUploadersCallAsTheNextUser() {
    await visit('<mcp-tool name="files__write_file" args=\'{"content": "x"}\'></mcp-tool>');
    await signInAs(tokens.ann);
    await field("File for path").setInputFiles({ name: "a.txt", mimeType: "text/plain", buffer: Buffer.from("a") });
    const calls = [];
    page.on("request", (request) => request.method() === "POST" && request.url().includes("/tools/") && calls.push(request));
    await page.route(`${url}/files/**`, async (route) => {
      await page.evaluate((token) => (window.token = token), tokens.bob); // the element is not told
      await route.continue();
    });
    await press("Run");
    await field("File for path").waitFor({ state: "attached" });
    assert.deepEqual([calls, await bob.files.list()], [[], []]);
  },

  async goesOnThroughAnOutageAndATokenThatFails() {
    const until = join(folder, "outage");
    await visit(`<mcp-tool name="f__work" args='${JSON.stringify({ until, steps: 30, ms: 100, text: "made it" })}'></mcp-tool>`);
    const expiring = await mint("ann", 1);
    await signInAs(tokens.ann);
    await onTool((tool) => tool.addEventListener("mcp-error", ({ detail }) => (window.failure = detail.message)));
    await press("Run");
    await reaches("running");
    while (await new Bridge({ url: direct, token: expiring }).me().catch(() => false)) await page.waitForTimeout(50);
    await page.evaluate((token) => (window.token = token), expiring);
    await reaches("reconnecting");
    await page.evaluate(() => (window.token = undefined));
    await page.getByText("could not get a token").waitFor();
    await page.evaluate((token) => (window.token = token), tokens.ann);
    await reaches("running");
    await context.setOffline(true);
    writeFileSync(until, "");
    await context.setOffline(false);
    await page.getByText("made it").waitFor();
    assert.equal(await page.evaluate(() => window.failure), undefined);
  },

  async tellsOnceOfACallThatEndedDuringAReloadThoughItsToolHasGone() {
    const until = join(folder, "reload");
    await context.addInitScript(() => addEventListener("mcp-result", () => (window.results = (window.results ?? 0) + 1)));
    await open("f__work", { until });
    await press("Run");
    await reaches("running");
    const address = page.url();
    await page.goto(`${site}/elsewhere`);
    writeFileSync(until, "");
    await page.route(`${url}/tools/f__work`, (route) => route.fulfill({ status: 404, json: { code: "unknown_tool", detail: "it has gone" } }));
    for (const results of [1, undefined]) {
      await page.goto(address);
      await reaches("completed");
      assert.equal(await page.evaluate(() => window.results), results);
    }
  },

  async showsACallThatBeganElsewhere() {
    const shown = async (call, token = tokens.ann) => visit(`<mcp-call call-id="${call.id}" token="${token}"></mcp-call>`);
    const call = await ann.start("memory__delete_entities", { entityNames: ["x"] });
    await shown(call, tokens.bob);
    await reaches("expired");
    await shown(call);
    const failure = page.evaluate(() => new Promise((resolve) => addEventListener("mcp-error", ({ detail }) => resolve(detail.name))));
    await press("Decline");
    await reaches("declined");
    assert.equal(await failure, "DeniedError");

    const picture = Buffer.from((await ann.call("demo__draw_image")).content.find(({ data }) => data).data, "base64");
    await shown(await ann.start("files__read_media_file", { path: new File([picture], "a.png") }));
    await page.locator("img").evaluate((image) => image.decode());
    assert.equal(await page.locator("pre").count(), 0);
    await page.evaluate(() => (document.body.style.font = "19px serif"));
    assert.equal(await page.locator("figcaption").evaluate((text) => getComputedStyle(text).fontFamily), "serif");
  },

  async readsAnEndedCallsToolAgainAfterAFailure() {
    const call = await ann.start("demo__echo", { message: "x" });
    await call.result();
    await page.route(`${url}/tools/demo__echo`, (route) => route.fulfill({ json: { name: "demo__echo", title: "Found" } }));
    await page.route(`${url}/tools/demo__echo`, (route) => route.abort(), { times: 1 });
    await visit(`<mcp-call call-id="${call.id}" token="${tokens.ann}"></mcp-call>`);
    await page.getByRole("heading", { name: "Found" }).waitFor();
  },

  async marksAResultWhoseFormANewSchemaHasEmptied() {
    await page.clock.install();
    await open("demo__echo");
    await field("message").fill("typed");
    await press("Run");
    await reaches("completed");
    const inputSchema = { properties: { message: { type: "number" } } };
    await page.route(`${url}/tools/demo__echo`, (route) => route.fulfill({ json: { name: "demo__echo", inputSchema } }));
    await page.clock.fastForward(10_000);
    await reaches("earlier");
  },

  async bringsTheResultIntoView() {
    await page.setViewportSize({ width: 400, height: 500 });
    await open("f__shapes");
    await field("blank").press("Control+Enter");
    await reaches("completed");
    const { y } = await page.locator(".badge").boundingBox();
    assert.ok(y >= 0 && y < 500, `the result is at ${y}`);
  },

  async finishesASignInWhenTheTokenComesLate() {
    const link = new URL(await ann.accounts.link("work"));
    await visit('<mcp-tool name="work__whoami"></mcp-tool>', "#/a?b=c");
    link.searchParams.set("return", page.url());
    await page.goto(link.href);
    await field("Account").fill("ann-at-work");
    await press("Allow");
    await page.getByRole("alert").waitFor();
    assert.equal(new URL(page.url()).hash, "#/a?b=c");
    await page.evaluate(() => (window.close = () => {}));
    await signInAs(tokens.ann);
    await press("Run");
    await page.getByText("ann-at-work").waitFor();
  },
};

for (const [name, flow] of Object.entries(flows)) {
  context = await browser.newContext({ ignoreHTTPSErrors: true });
  context.setDefaultTimeout(Number(process.env.E2E_PATIENCE ?? 60_000));
  context.on("weberror", (thrown) => faults.push(`${name}: exception: ${thrown.error().stack}`));
  page = await context.newPage();
  await flow().catch((error) => faults.push(`${name}: ${error.stack}`));
  await context.close();
}
await browser.close();
assert.deepEqual(faults, []);
