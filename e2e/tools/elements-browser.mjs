// Drives <mcp-tool> on a site with a strict policy. With E2E_SCREENSHOTS set to a folder, it saves pictures there.
//
//   elements-browser.mjs chromium|firefox|react BROWSER SITE BRIDGE ADMIN_TOKEN FOLDER
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { firefox } from "playwright-firefox-esr"; // Later releases send commands that Firefox ESR does not know.
import { Bridge } from "../../api/web/client.js";

const [run, executablePath, site, url, adminToken, folder] = process.argv.slice(2);
const mint = async (user) => (await new Bridge({ url, token: adminToken }).mintToken({ user })).token;
const token = await mint(run);
const bridge = new Bridge({ url, token });
const isFirefox = run === "firefox";
const browser = await (isFirefox
  ? firefox.launch({ channel: "moz-firefox", executablePath })
  : chromium.launch({ executablePath, args: ["--host-resolver-rules=MAP insecure.test 127.0.0.1", "--no-proxy-server"] }));
const context = await browser.newContext({ hasTouch: !isFirefox });
context.setDefaultTimeout(60_000);
const faults = [];
context.on("weberror", (thrown) => faults.push(`exception: ${thrown.error().stack}`));
context.on("console", (message) => /Content.Security.Policy|Trusted/i.test(message.text()) && message.location().url.startsWith(site) && faults.push(message.text()));

const page = await context.newPage();
const field = (name) => page.getByLabel(name, { exact: true });
const button = (name) => page.getByRole("button", { name, exact: true });
const press = (name) => button(name).click();
const reaches = (state, tab = page) => tab.locator(`.badge.${state}`).waitFor();
const address = (body, origin = site) => `${origin}/?${new URLSearchParams({ bridge: url, token, body })}`;
const withTool = (name, args = {}, as = token) =>
  `<script type="module" src="${url}/elements.js"></script><mcp-tool name="${name}" token="${as}" args='${JSON.stringify(args)}'></mcp-tool>`;
const runsOf = async (tool) => (await bridge.call("f__stats")).data[tool] ?? 0;

async function open(...tool) {
  await page.goto(address(withTool(...tool)));
  await button("Run").waitFor();
}

async function screenshot(name) {
  // In Firefox, taking one adds a style that the policy refuses.
  if (process.env.E2E_SCREENSHOTS && !isFirefox) await page.screenshot({ path: join(process.env.E2E_SCREENSHOTS, `${run}-${name}.png`) });
}

const everywhere = {
  async editsAnUploadedFileThroughNestedFields() {
    await open("files__edit_file");
    await field("File for path").setInputFiles({ name: "poem.txt", mimeType: "text/plain", buffer: Buffer.from("roses are red\n") });
    for (const _ of [1, 2]) await press("Add to edits");
    await press("Remove edits 1");
    await field("oldText").fill("red");
    await field("newText").fill("blue");
    await press("Run");
    await page.getByText("+roses are blue").waitFor();
    assert.equal(await page.getByText("+roses are blue").count(), 1);
    await screenshot("edit");
  },

  async keepsHalfTypedInputAndAnswersAcrossAReload() {
    await open("demo__greet");
    await press("Run");
    const answer = field("Question").getByRole("textbox");
    await answer.fill("Ad");
    await page.reload();
    assert.equal(await answer.inputValue(), "Ad");
    await press("Answer");
    await page.getByText("Hello, Ad").waitFor();
    await open("f__echo", { text: "preset" });
    await field("text").fill("half");
    await open("demo__draw_image");
    await press("Run");
    await page.locator("img").evaluate((image) => image.decode());
    await open("f__echo", { text: "preset" });
    assert.equal(await field("text").inputValue(), "half");
  },

  async showsProgressAndCancels() {
    await open("f__work", { steps: 1000, ms: 50 });
    await press("Run");
    await page.getByText("of 1000").waitFor();
    await press("Cancel");
    await reaches("cancelled");
  },

  async hostsAnApp() {
    await open("clock__get-time");
    await press("Run");
    const view = page.frameLocator("iframe").frameLocator("iframe");
    const time = view.locator("#server-time", { hasText: /\d:\d/ });
    const first = await time.textContent();
    await view.getByRole("button", { name: "Get Server Time" }).dispatchEvent("click");
    await time.filter({ hasNotText: first }).waitFor();
    await screenshot("app");
  },
};

const inChromium = {
  async keepsAViewFromThePageAndTheBridge() {
    const view = page.frames().at(-1);
    const reached = await view.evaluate(async (api) => {
      const tries = [() => top.document.title, () => parent.document.title, () => sessionStorage.length, () => fetch(`${api}/health`, { mode: "no-cors" })];
      return (await Promise.allSettled(tries.map(async (attempt) => attempt()))).map(({ status }) => status);
    }, url);
    assert.deepEqual(reached, Array(4).fill("rejected"));
    const ask = (name) => view.evaluate((params) => new Promise((resolve) => {
      addEventListener("message", ({ data }) => data.id === params.name && resolve(data));
      parent.postMessage({ jsonrpc: "2.0", id: params.name, method: "tools/call", params }, "*");
    }), { name });
    assert.match((await ask("f__echo")).error.message, /unknown tool/);
    assert.ok((await ask("get-time")).result);
  },

  async hostsAnAppThatPollsAToolOfItsOwn() {
    await open("monitor__get-system-info");
    await press("Run");
    await page.frameLocator("iframe").frameLocator("iframe").locator("#memory-percent", { hasText: /\d/ }).waitFor();
    await page.locator("iframe").hover();
    await screenshot("monitor");
  },

  async runsFromCodeAndKeepsItsCallWhenPresetsChange() {
    await open("f__work");
    const text = await page.locator("mcp-tool").evaluate(async (tool) => {
      const result = new Promise((resolve) => tool.addEventListener("mcp-result", ({ detail }) => resolve(detail.text)));
      tool.addEventListener("mcp-progress", () => (tool.args = { text: "next" }), { once: true });
      tool.args = { steps: 3, ms: 300, text: "first" };
      await tool.run();
      return [await result, tool.value.text];
    });
    assert.deepEqual(text, ["first", "next"]);
  },

  async keepsTwoTagsOfOneToolApart() {
    await page.goto(address(withTool("demo__echo").repeat(2)));
    await field("message").nth(1).fill("second");
    await page.reload();
    assert.deepEqual([await field("message").nth(1).inputValue(), await field("message").first().inputValue()], ["second", ""]);
  },

  async sendsNothingForABlankFieldOrForEnter() {
    const { path } = await bridge.files.upload("kept.txt", new Blob(["kept"]));
    await open("files__write_file");
    await field("path").fill(path);
    await field("content").press("Enter");
    assert.equal(await field("content").inputValue(), "\n");
    await field("content").fill("");
    await field("content").press("Control+Enter");
    await page.getByText("Fill in this field.").waitFor();
    assert.equal(await (await bridge.files.download("kept.txt")).text(), "kept");
    await press("Send content empty");
    await press("Run");
    await reaches("completed");
    assert.equal((await bridge.files.download("kept.txt")).size, 0);
  },

  async entersEveryKindOfValueWithEveryDigit() {
    await open("f__shapes");
    await field("Kind of note").selectOption("Null");
    await press("Send blank empty");
    await press("Add tree");
    await press("Add child");
    await field("n").first().fill("0.12345678901234567890");
    await field("n").last().fill("9007199254740993");
    await field("Kind of pet").selectOption("dog");
    await press("Add pet");
    await field("good").selectOption("Yes");
    await press("JSON");
    await press("Form");
    await field("File for picture").setInputFiles({ name: "a.png", mimeType: "image/png", buffer: Buffer.from([0xff, 0]) });
    const sent = page.waitForRequest((request) => request.method() === "POST");
    await press("Run");
    assert.equal((await sent).postData(),
      '{"note":null,"blank":"","tree":{"child":{"n":0.12345678901234567890},"n":9007199254740993},"picture":"/wA=","pet":{"kind":"dog","good":true}}');
    await reaches("completed");
    await screenshot("shapes");
  },

  async showsTextAsItWasWritten() {
    const text = '{"b":1.10,"2":1,"b":2}';
    await open("f__echo", { text });
    await press("Run");
    assert.equal(await page.locator(".outcome pre").textContent(), text);
  },

  async runsOnceAndGoesOnAfterADoubleClickOrTap() {
    await open("f__pid");
    await button("Run").dblclick({ delay: 100 });
    await reaches("completed");
    assert.equal(await runsOf("pid"), 1);
    await page.setViewportSize({ width: 360, height: 700 });
    await open("f__work", { steps: 10, ms: 100 });
    const { x, y, width } = await button("Run").boundingBox();
    for (const _ of [1, 2]) await page.touchscreen.tap(x + width - 10, y + 10);
    await reaches("completed");
  },

  async asksForApprovalOnADarkPhoneByKeyboardAlone() {
    await page.emulateMedia({ colorScheme: "dark" });
    await open("memory__delete_entities");
    const tabTo = async (target) => {
      while (!(await target.evaluate((element) => element.matches(":focus")))) await page.keyboard.press("Tab");
      await page.keyboard.press("Enter");
    };
    await tabTo(button("Add to entityNames"));
    await page.keyboard.type("Ada");
    await tabTo(button("Run"));
    await field("Question").getByText('"Ada"').waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    await screenshot("phone");
    await tabTo(button("Approve"));
    await reaches("completed");
    await page.setViewportSize({ width: 1280, height: 720 });
  },

  async findsACallWhoseReplyWasLost() {
    await open("f__env");
    await page.route(`${url}/tools/*`, async (route) => {
      await route.fetch();
      await route.abort();
    });
    await press("Run");
    await reaches("reconnecting");
    await page.unrouteAll({ behavior: "wait" });
    await page.reload();
    await reaches("completed");
    assert.equal(await runsOf("env"), 1);
  },

  async showsOneUsersDraftToNoOtherAndTakesATheme() {
    await open("f__echo", { text: "preset" }, await mint("somebody else"));
    assert.equal(await field("text").inputValue(), "preset");
    await page.locator("mcp-tool").evaluate((tool) => tool.style.setProperty("--mcp-accent", "rgb(1, 2, 3)"));
    assert.equal(await button("Run").evaluate((shown) => getComputedStyle(shown).backgroundColor), "rgb(1, 2, 3)");
  },

  async leavesRoomForACallWhileTwentyTabsShowProgress() {
    const until = join(folder, "open");
    const tabs = await Promise.all(Array.from({ length: 21 }, async () => {
      const tab = await context.newPage();
      await tab.goto(address(`<script type="module" src="${url}/client.js"></script>`, site.replace("127.0.0.1", "insecure.test")));
      await tab.evaluate(async (given) => (window.bridge = new (await import(`${given.url}/client.js`)).Bridge({ token: given.token })), { url, token });
      return tab;
    }));
    const other = tabs.pop();
    assert.equal(await other.evaluate(() => isSecureContext), false);
    await Promise.all(tabs.map((tab) => tab.evaluate((args) => new Promise((seen) => {
      const steps = [];
      window.outcome = window.bridge.call("f__work", args, { onProgress: ({ current }) => seen(steps.push(current)) }).then(() => steps);
    }), { steps: 5, until })));
    const took = await other.evaluate(async () => {
      const began = performance.now();
      await window.bridge.call("f__echo", { text: "quick" });
      return performance.now() - began;
    });
    console.error(`a quick call beside twenty tabs took ${Math.round(took)} ms`);
    writeFileSync(until, "");
    for (const tab of tabs) assert.deepEqual(await tab.evaluate(() => window.outcome), [1, 2, 3, 4, 5]);
  },
};

const inReact = {
  async keepsItsStateAcrossRenders() {
    await page.goto(address('<main></main><script src="/bundle.js"></script>'));
    assert.equal(await field("message").inputValue(), "preset");
    await field("message").fill("typed");
    await press("Run");
    await page.getByText(/React heard.*typed/).waitFor();
    await reaches("completed");
    assert.equal(await field("message").inputValue(), "typed");
  },
};

for (const [name, flow] of Object.entries({ chromium: { ...everywhere, ...inChromium }, firefox: everywhere, react: inReact }[run])) {
  try {
    await flow();
  } catch (error) {
    faults.push(`${name}: ${error.stack}`);
    await screenshot(`failure-${name}`);
  }
}
await browser.close();
assert.deepEqual(faults, []);
