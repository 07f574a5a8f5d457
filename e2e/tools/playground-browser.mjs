// Drives the playground, and fails on any exception, dialog, policy violation or stray request.
// With E2E_SCREENSHOTS set to a folder, it saves pictures there.
//
//   playground-browser.mjs CHROMIUM BASE_URL TOKEN URL_WITH_10000_TOOLS PYTHON FOLDER
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";

const [executablePath, base, token, large, python, folder] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, permissions: ["clipboard-read", "clipboard-write"] });
context.setDefaultTimeout(60_000);
const faults = [];
context.on("console", (message) => {
  if (message.type() === "error" && !/status of 4(01|22)|DISCONNECTED/.test(message.text())) faults.push(`console: ${message.text()}`);
});
context.on("weberror", (error) => faults.push(`exception: ${error.error().stack}`));
context.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
context.on("request", (request) => {
  const ours = [`${base}/`, `${large}/`, "data:"].some((prefix) => request.url().startsWith(prefix));
  if (!ours) faults.push(`request: ${request.url()}`);
});

const page = await context.newPage();
const result = page.locator(".outcome");
const field = (name) => page.getByLabel(name, { exact: true });
const press = (name) => page.getByRole("button", { name, exact: true }).click();
const reaches = (state) => result.locator(`.badge.${state}`).waitFor();
const beside = (name, text) => page.locator(".field", { has: field(name) }).locator(".error", { hasText: text }).first().waitFor();

async function screenshot(name) {
  if (process.env.E2E_SCREENSHOTS) await page.screenshot({ path: join(process.env.E2E_SCREENSHOTS, `playground-${name}.png`) });
}

async function open(tool) {
  await page.goto(`${base}/#tool=${tool}`);
  await page.locator(".route", { hasText: tool }).waitFor();
  await page.getByRole("button", { name: "JSON", exact: true }).waitFor();
}

async function runRaw(tool, args) {
  await open(tool);
  await press("JSON");
  await field("Arguments as JSON").fill(JSON.stringify(args));
  await press("Run");
}

async function copied(language) {
  await press(language);
  await press("Copy");
  await page.getByText("Copied").waitFor();
  const code = await page.evaluate(() => navigator.clipboard.readText());
  assert.ok(code.includes("BRIDGE_TOKEN") && !code.includes(token), code);
  return code;
}

/** Does what a snippet's comments say, and runs it. */
async function runCopied(language, input = "") {
  const env = { ...process.env, BRIDGE_TOKEN: token, no_proxy: "*", PYTHONPATH: new URL("../../clients/python/src", import.meta.url).pathname };
  const run = (program, ...args) => execFileSync(program, args, { env, input, cwd: folder, encoding: "utf8", stdio: "pipe" });
  const code = await copied(language);
  if (language !== "JavaScript") return run(language === "curl" ? "sh" : python, "-c", code);
  run("sh", "-c", /First: (.*)/.exec(code)[1]);
  writeFileSync(join(folder, "call.mjs"), code);
  return run(process.execPath, "call.mjs");
}

const flows = {
  async asksForAToken() {
    await page.goto(`${base}/`);
    await field("Token or key").fill("wrong");
    await press("Continue");
    await page.getByText("refused that token").waitFor();
    await screenshot("token");
    await field("Token or key").fill(token);
    await press("Continue");
    await page.getByText("Pick a tool").waitFor();
    assert.deepEqual(await page.evaluate(() => [localStorage.length, document.cookie]), [0, ""]);
  },

  async runsByKeyboardAlone() {
    await page.keyboard.type("everything echo\n");
    await page.locator("h1:focus", { hasText: "Echo" }).waitFor();
    await field("message").waitFor();
    for (const key of ["Tab", "Tab", "Tab", ..."hello", "Control+Enter"]) await page.keyboard.press(key);
    await result.getByText("Echo: hello").waitFor();
    await field("Search tools").fill("");
  },

  async copiesCodeThatKeepsEveryCharacter() {
    const message = `it's "$HOME" \`id\` \\n é😀\ntrue`;
    await field("message").fill(message);
    assert.ok((await runCopied("curl")).includes(JSON.stringify(`Echo: ${message}`)));
    for (const language of ["JavaScript", "Python"]) assert.equal(await runCopied(language), `Echo: ${message}\n`);
  },

  async copiesCurlWithNoCommentAndSaysWhatItLeavesOut() {
    assert.doesNotMatch(await copied("curl"), /^\s*#/m);
    await field("message").fill("");
    await page.getByText("The code leaves out message").waitFor();
    await press("JSON");
    await field("Arguments as JSON").fill('{"message": "m", "password": "hunter2"}');
    assert.match(await copied("curl"), /"password":"YOUR_PASSWORD"/);
    await field("Arguments as JSON").fill('{"message": "m"}');
    await press("Form");
  },

  async saysCopiedUntilTheCodeChanges() {
    await copied("curl");
    await page.locator("mcp-tool").dispatchEvent("mcp-load");
    assert.equal(await page.getByText("Copied").count(), 1);
    await field("message").fill("another");
    await page.getByText("Copied").waitFor({ state: "detached" });
  },

  async copiesCodeThatAnswersAndShowsImages() {
    for (const [tool, printed] of [["everything__trigger-elicitation-request", /Name: Ada/], ["everything__get-tiny-image", /\/content\/1\?/]]) {
      await open(tool);
      for (const language of ["JavaScript", "Python"]) assert.match(await runCopied(language, '{"name": "Ada"}\n'), printed);
    }
  },

  async putsErrorsBesideFieldsAndSendsOnlyWhatIsSet() {
    await open("odd__typed");
    await press("Run");
    await beside("count", /./);
    await field("count").fill("many");
    await press("Run");
    await beside("count", "Enter a number");
    await field("count").fill("0");
    await press("Run");
    await beside("count", /1/);
    await screenshot("errors");
    await field("count").fill("9007199254740993");
    await field("loud").selectOption("No");
    await press("JSON");
    await press("Form");
    const sent = page.waitForRequest((request) => request.method() === "POST");
    await press("Run");
    assert.equal((await sent).postData(), '{"count":9007199254740993,"loud":false}');
    await reaches("completed");
  },

  async followsACallAcrossAReloadAndCancelsIt() {
    await runRaw("everything__trigger-long-running-operation", { duration: 300, steps: 1500 });
    await result.getByText("of 1500").waitFor();
    await page.reload();
    await result.getByText("of 1500").waitFor();
    assert.match(await field("Arguments as JSON").inputValue(), /1500/);
    await screenshot("progress");
    await press("Cancel");
    await reaches("cancelled");
  },

  async answersAQuestionAfterAReload() {
    await runRaw("everything__trigger-elicitation-request", {});
    await field("Question").waitFor();
    await page.reload();
    await field("String").fill("Ada");
    await screenshot("question");
    await field("Integer").fill("1000");
    await press("Answer");
    await beside("Integer", /./);
    await field("Integer").fill("7");
    await press("Answer");
    await result.getByText("Name: Ada").waitFor();
  },

  async showsJSONInLightAndDarkAndOnAPhone() {
    await open("everything__get-structured-content");
    await field("location").selectOption("Chicago");
    await press("Run");
    await result.locator(".key", { hasText: "temperature" }).waitFor();
    await screenshot("light");
    await open("everything__get-tiny-image");
    await press("Run");
    await result.locator("img").evaluate((image) => image.decode());
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.emulateMedia({ colorScheme: "dark" });
    assert.notEqual(await background(), light);
    await screenshot("dark");
    await page.emulateMedia({ colorScheme: "light" });
    await page.setViewportSize({ width: 360, height: 780 });
    await open("everything__get-structured-content");
    await reaches("completed");
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    await screenshot("phone");
    await page.getByRole("link", { name: "All tools" }).click();
    await field("Search tools").waitFor();
    await screenshot("phone-list");
    await page.setViewportSize({ width: 1280, height: 800 });
  },

  async keepsMarkupAsText() {
    for (const [search, text] of [["script name", "script"], ["odd__markup", "<script>alert('title')"]]) {
      await field("Search tools").fill(search);
      await page.keyboard.press("Enter");
      await page.locator("h1", { hasText: text }).waitFor();
    }
    for (const place of ["description", "property"]) await page.getByText(`<script>alert('${place}')`).filter({ visible: true }).first().waitFor();
    const script = "<script>alert(1)</script>";
    const svg = `<svg xmlns="http://www.w3.org/2000/svg" onload="alert(2)">${script}</svg>`;
    await runRaw("odd__raw", { result: { content: [
      { type: "text", text: `${script}<img src=/loaded onerror=alert(3)>` },
      { type: "image", mimeType: "image/svg+xml", data: btoa(svg) },
      { type: "resource", resource: { uri: "ui://page", mimeType: "text/html", text: script } },
      { type: "resource_link", name: "script", uri: "javascript:alert(4)" },
      { type: "resource_link", name: "web", uri: `${base}/health` },
    ] } });
    await result.getByText("onerror=alert(3)").waitFor();
    await screenshot("markup");
    assert.equal(await page.locator("body").locator("script, style, svg, iframe, main img:not(.picture img)").count(), 0);
    const links = await result.locator("a").evaluateAll((all) => all.map((a) => a.href));
    assert.deepEqual(links.slice(3), [`${base}/health`]);
    for (const url of links.slice(0, 2)) {
      const tab = await context.newPage();
      await Promise.all([tab.waitForEvent("download"), assert.rejects(tab.goto(url), /Download is starting/)]);
      await tab.close();
    }
  },

  async playsAudioFromAFailedCall() {
    const header = Buffer.from("524946464403000057415645666d74201000000001000100401f0000401f0000010008006461746120030000", "hex");
    const data = Buffer.concat([header, Buffer.alloc(800, 128)]).toString("base64");
    await runRaw("odd__raw", { result: { isError: true, content: [{ type: "audio", mimeType: "audio/wav", data }] } });
    await reaches("failed");
    await page.waitForFunction((audio) => audio.duration === 0.1, await result.locator("audio").elementHandle());
  },

  async showsThatAServerRestarted() {
    await runRaw("odd__exit", {});
    const server = page.locator("#servers li", { hasText: "odd" });
    await reaches("failed");
    await server.getByText("Restarted once").waitFor();
    await server.getByText("ready").waitFor();
  },

  async saysWhenTheBridgeIsOutOfReach() {
    await runRaw("odd__work", { until: "/no/such/file" });
    await reaches("running");
    await context.setOffline(true);
    await reaches("reconnecting");
    await page.locator("#servers .badge.unknown").first().waitFor();
    await context.setOffline(false);
    await page.locator("#servers .badge.ready").first().waitFor();
    await press("Cancel");
    await reaches("cancelled");
  },

  async forgetsTheToken() {
    await press("Forget token");
    await field("Token or key").waitFor();
  },

  async searchesTenThousandToolsWithAuthOff() {
    await page.goto(large);
    await page.getByText("10,000 tools", { exact: true }).waitFor();
    assert.equal(await page.locator("#tools a").count(), 100);
    await field("Search tools").fill("s4 t1999");
    await page.keyboard.press("Enter");
    await press("Run");
    await result.getByText("t1999").waitFor();
  },
};

for (const [name, flow] of Object.entries(flows)) {
  try {
    await flow();
  } catch (error) {
    faults.push(`${name}: ${error.stack}`);
    await screenshot("failure");
    break;
  }
}
await browser.close();
assert.deepEqual(faults, []);
