// Runs get_current_user from the playground and from Swagger UI, with a service key for every organisation.
//
//   tenancy-browser.mjs CHROMIUM BASE_URL KEY
import assert from "node:assert/strict";
import { chromium } from "playwright-core";

const [executablePath, base, key] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage();
page.setDefaultTimeout(60_000);

/** @param {string} selector @param {string} value */
async function enter(selector, value) {
  await page.locator(selector).fill(value);
  await page.locator(selector).press("Enter");
}

async function playground() {
  await page.goto(`${base}/`);
  await enter("#token", key);
  await enter("#org", "acme");
  await page.locator("#acting-refusal", { hasText: "acts for a user" }).waitFor();
  await enter("#user", "42");
  await page.locator("#tools a", { hasText: "get_current_user" }).click();
  await page.locator("#main").getByText("X-Org-Id: acme").waitFor();
  await page.getByRole("button", { name: "Run" }).click();
  await page.locator("#main").getByText("user:42").first().waitFor();
}

async function authorize(path, scheme) {
  await page.goto(base + path);
  await page.locator(".scheme-container .authorize").click();
  const form = page.locator(".auth-container", { hasText: scheme });
  await form.locator("input").fill(key);
  await form.getByText("Authorize", { exact: true }).click();
  await form.getByText("Close").click();
  await enter("#org", "globex");
}

async function functions() {
  await authorize("/functions/docs", "bearer");
  await enter("#user", "44");
  await page.locator('[data-path="/gadgets__pid"]').waitFor();
}

async function swagger() {
  await authorize("/docs", "BearerAuth");
  await page.locator('[data-path="/tools/gadgets__pid"]').waitFor();
  const tool = page.locator(".opblock").filter({ has: page.locator('[data-path="/tools/get_current_user"]') });
  await tool.locator(".opblock-summary-control").click();
  await tool.getByPlaceholder("X-On-Behalf-Of-User-Id").fill("43");
  assert.equal(await tool.getByPlaceholder("X-Org-Id").count(), 0);
  await page.waitForTimeout(1000); // Swagger UI takes a field's value after a delay, and shows no sign of it
  const answered = page.waitForResponse((response) => response.request().method() === "POST");
  await tool.getByRole("button", { name: "Execute" }).click();
  const { structuredContent } = await (await answered).json();
  assert.deepEqual([structuredContent.org_id, structuredContent.user_id], ["globex", "43"]);
}

try {
  await playground();
  await swagger();
  await functions();
} finally {
  await browser.close();
}
