// Reads the status page as an operator does. SCREENSHOTS names a folder for pictures of it.
//
//   browser.mjs CHROMIUM ADMIN_URL BRIDGE_URL TOKEN MARKUP BRIDGE_PID
//
// It ends by stopping the bridge.
import assert from "node:assert/strict";
import { createRequire } from "node:module";

const { chromium } = createRequire(new URL("../../../e2e/tools/", import.meta.url))("playwright-core");
const [executablePath, admin, bridge, token, markup, bridgePid] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
page.setDefaultTimeout(60_000);
const problems = [];
page.on("pageerror", (error) => problems.push(error.message));
page.on("console", (message) => message.type() === "error" && !message.text().includes("401") && problems.push(message.text()));

function post(path, body) {
  return fetch(bridge + path, { method: "POST", headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" }, body: JSON.stringify(body) });
}

function outcomeColour(tool) {
  const row = page.locator("#calls tr", { has: page.getByTitle(tool, { exact: true }) });
  return row.locator(".badge").last().evaluate((badge) => getComputedStyle(badge).color);
}

await page.goto(admin);
await page.fill("#token", "not-the-token");
await page.keyboard.press("Enter");
await page.getByText("not valid").waitFor();
await page.fill("#token", token);
await page.keyboard.press("Enter");

await page.getByText("Last lines of stderr").first().click();
await page.locator("#servers pre", { hasText: markup }).waitFor();
await page.locator("#audit td", { hasText: "<img" }).waitFor();
await page.locator("#calls tr", { hasText: "no-etc" }).waitFor();
assert.equal(await page.locator("main img").count(), 0);

await post("/tools/pid", {});
await page.locator("#audit tbody tr:first-child", { hasText: "pid" }).waitFor();
assert.ok(await page.locator("#servers pre").first().isVisible(), "a refresh closed the log");

assert.notEqual(await outcomeColour("fail"), await outcomeColour("pid"), "a failed call looks like a good one");

await post(`/tools/${"long_".repeat(50)}`, {});
await page.locator("#audit td", { hasText: "long_long_" }).waitFor();
assert.equal(await page.locator("#audit").evaluate((box) => box.scrollWidth - box.clientWidth), 0, "a long name widened the table");

await post("/tools/exit", { code: 18 });
await page.locator("#servers .muted", { hasText: /Last exit: .*status 18/ }).waitFor();

const backgrounds = new Set();
for (const colorScheme of ["light", "dark"]) {
  await page.emulateMedia({ colorScheme });
  backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/admin-${colorScheme}.png`, fullPage: true });
}
assert.equal(backgrounds.size, 2);

await page.click("#forget");
await page.locator("#token").waitFor();
assert.deepEqual(problems, []);

await page.fill("#token", token);
await page.keyboard.press("Enter");
await page.locator("#health", { hasText: "healthy" }).waitFor();
process.kill(Number(bridgePid), "SIGTERM");
await page.locator("#health", { hasText: "unreachable" }).waitFor();
assert.deepEqual(await page.locator("#servers .badge").allTextContents(), ["unknown"]);
await browser.close();
