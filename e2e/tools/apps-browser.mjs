// Runs each tool of a bridge that has an MCP App, in its playground. With E2E_SCREENSHOTS set to a folder, it saves pictures there.
// Nothing leaves this machine: a request for another host fails, after the view's policy has allowed it.
//
//   apps-browser.mjs CHROMIUM BRIDGE '{"TOOL": ARGUMENTS}'
import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";
import { Bridge } from "../../api/web/client.js";

const [executablePath, url, calls] = process.argv.slice(2);
const bridge = new Bridge({ url });
const args = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--enable-unsafe-swiftshader"];
const browser = await chromium.launch({ executablePath, args });
const page = await browser.newPage();
page.setDefaultTimeout(60_000);
const view = page.frameLocator("mcp-tool iframe").frameLocator("iframe");
const refusals = [];
page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && refusals.push(`${page.url()}: ${message.text().slice(0, 300)}`));

async function shows(tool, given) {
  await page.goto(`${url}/#${new URLSearchParams({ tool })}`);
  await page.waitForFunction((name) => document.querySelector("mcp-tool")?.name === name, tool);
  await page.locator("mcp-tool").evaluate((element, preset) => Object.assign(element, { args: preset }).run(), given);
  await page.locator(".badge.completed").waitFor();
  await view.locator(tool.startsWith("threejs") ? "canvas" : "body > :not(script)").first().waitFor({ state: "attached" });
  await sleep(1500); // a view does not say when it has drawn its result
  if (process.env.E2E_SCREENSHOTS) await page.locator("mcp-tool iframe").screenshot({ path: join(process.env.E2E_SCREENSHOTS, `app-${tool}.png`) });
  assert.doesNotMatch(await view.locator("body").innerText(), /Content.Security.Policy|unsafe-eval/i, tool);
}

async function savesAtTeardown(count, leave) {
  await view.getByText("fetched and evaluated").waitFor();
  await view.getByText("in blue").waitFor(); // the default, which the call left out
  await leave();
  for (const due = Date.now() + 60_000; (await bridge.call("notes__saves")).text !== String(count); await sleep(50)) assert.ok(Date.now() < due, "it did not save");
  await page.locator("body > iframe").waitFor({ state: "detached" });
}

try {
  for (const [tool, given] of Object.entries(JSON.parse(calls))) {
    await shows(tool, given);
    if (tool !== "notes__show") continue;
    await savesAtTeardown(1, () => page.getByRole("button", { name: "Run", exact: true }).click());
    await savesAtTeardown(2, () => page.locator("#tools a", { hasText: "saves" }).click());
  }
  assert.deepEqual(refusals, []);
} finally {
  await browser.close();
}
