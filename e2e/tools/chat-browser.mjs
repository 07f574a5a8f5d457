// Drives the example chat as two users in one tab. It asks on stderr for the bridge to be stopped and started, and waits for a file each time.
// With E2E_SCREENSHOTS set to a folder, it saves pictures there.
//
//   chat-browser.mjs CHROMIUM APP HOSTED STOPPED RESTARTED
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

const STEP_MS = 60_000;
const FIRST_START_MS = 120_000;

const [executablePath, app, hosted, stopped, restarted] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const page = await (await browser.newContext({ viewport: { width: 900, height: 900 } })).newPage();
page.setDefaultTimeout(STEP_MS);
const button = (name, where = page) => where.getByRole("button", { name, exact: true });
const press = (name, where) => button(name, where).click();
const lastCall = page.locator("mcp-call").last();
const replies = (text) => page.locator("main > p.assistant:last-child", { hasText: text }).waitFor();

async function screenshot(name) {
  if (process.env.E2E_SCREENSHOTS) await page.screenshot({ path: join(process.env.E2E_SCREENSHOTS, `chat-${name}.png`) });
}

async function askFor(step, file) {
  console.error(step);
  while (!existsSync(file)) await sleep(50);
}

async function signIn(name) {
  await page.getByLabel("Your name").click();
  await page.keyboard.type(`${name}\n`);
  assert.equal(await page.locator("main > *").count(), 0);
}

async function signOut() {
  await press("Sign out");
  assert.deepEqual(await page.evaluate(() => Object.keys(sessionStorage)), ["mcp-bridge-connection"]);
}

async function say(text) {
  await button("Send").waitFor();
  await page.getByLabel("Message").click();
  await page.keyboard.type(`${text}\n`);
}

async function uploadsAndDownloads(name) {
  await page.getByLabel("Attach a file").setInputFiles({ name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from(`notes of ${name}\n`) });
  await say("Sum this up");
  await replies("written a summary");
  const link = await lastCall.getByRole("link", { name: "summary.md" }).getAttribute("href");
  assert.match(await (await fetch(link)).text(), new RegExp(`3 words[^]*notes of ${name}`));
  await screenshot("files");
}

async function remembers(name) {
  await say(`Remember ${name}`);
  await replies(`I will remember ${name}`);
}

async function knowsOnly(name) {
  await say("Who do I know?");
  await replies(`You have told me of ${name}.`);
}

async function watchesParallelCalls() {
  await say("Run two jobs");
  await replies("Both jobs have ended");
  await say("Run two long jobs"); // short ones could end before the page shows them, or before the stop
  await page.locator("mcp-call progress[value]").nth(1).waitFor();
  await screenshot("jobs");
  await press("Stop");
  await page.locator(".badge.cancelled").nth(1).waitFor();
}

async function approves(name) {
  await say(`Forget ${name}`);
  await press("Decline");
  await replies(`I still know ${name}`);
  await say(`Forget ${name}`);
  await lastCall.getByText(`"${name}"`).waitFor();
  await screenshot("approval");
  await press("Approve");
  await replies(`I have forgotten ${name}`);
}

async function usesAnApp() {
  await say("Show the budget");
  const view = lastCall.frameLocator("iframe").frameLocator("iframe");
  const slider = view.getByRole("slider").first();
  const before = await slider.inputValue();
  await slider.press("ArrowRight");
  assert.notEqual(await slider.inputValue(), before);
  await screenshot("app");
}

const accounts = page.getByRole("dialog", { name: "Accounts" });
const account = (server) => accounts.getByRole("region", { name: server });

async function typesKey(key, where) {
  await where.getByLabel("Notion token").click();
  await page.keyboard.type(`${key}\n`);
}

async function entersAKeyInACall(key) {
  await say("Check Notion");
  await lastCall.getByText("Key needed").waitFor();
  await screenshot("key");
  await typesKey(key, lastCall);
}

async function notionKnows(name) {
  await say("Check Notion");
  await replies(`Notion knows you as ${name}.`);
}

async function bringsAKey(name) {
  await entersAKeyInACall(`wrong-key-${name}`);
  await replies("Notion has refused");
  await press("Change key for notion", lastCall);
  await typesKey(`secret-of-${name}`, lastCall);
  await lastCall.getByText("Your key is saved").waitFor();
  await notionKnows(name);
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage])), /secret-of|wrong-key/);
}

async function changesAndRemovesTheKey(name) {
  await press("Accounts");
  await press("Change key", account("notion"));
  await screenshot("accounts");
  await typesKey(`secret-of-new-${name}`, account("notion"));
  await button("Change key", account("notion")).waitFor();
  await page.keyboard.press("Escape");
  await notionKnows(`new-${name}`);
  await press("Accounts");
  await press("Remove", account("notion"));
  await account("notion").getByText("not connected").waitFor();
  await press("Close");
  await entersAKeyInACall(`secret-of-${name}`);
  await replies(`Notion knows you as ${name}.`);
}

async function signsInWith(where, name) {
  const opened = async () => (await Promise.all([page.context().waitForEvent("page"), press("Sign in", where)]))[0];
  await (await opened()).close();
  const popup = await opened();
  await popup.getByLabel("Account").fill(name);
  await Promise.all([popup.waitForEvent("close"), press("Allow", popup)]);
}

async function signsInAtAHostedServer(name) {
  await page.evaluate(() => (location.hash = "#/route"));
  await press("Accounts");
  await signsInWith(account("work"), `${name}-at-work`);
  await button("Remove", account("work")).waitFor();
  await press("Close");
  await say("Call work__whoami");
  await replies(`${name}-at-work`);
  await fetch(`${hosted}/test/revoke`);
  await page.context().clearCookies({ name: /^_session/ });
  await say("Call work__whoami");
  await lastCall.getByText("Sign-in needed").waitFor();
  await signsInWith(lastCall, `${name}-again`);
  await replies(`${name}-again`);
}

try {
  await page.goto(app);
  await signIn("ann");
  page.setDefaultTimeout(FIRST_START_MS + STEP_MS); // the first reply waits for the servers' installs
  await uploadsAndDownloads("ann");
  page.setDefaultTimeout(STEP_MS);
  await remembers("Ada");
  await watchesParallelCalls();
  await usesAnApp();
  await bringsAKey("ann");
  await signOut();

  await signIn("bob");
  await uploadsAndDownloads("bob");
  await remembers("Bea");
  await remembers("Cy");
  await bringsAKey("bob");
  await approves("Cy");
  await askFor("stop now", stopped);
  await say("Who do I know?");
  await page.getByText("cannot use its tools").waitFor();
  await page.reload();
  await page.getByText("The bridge does not answer").waitFor();
  await askFor("start now", restarted);
  await page.reload();
  await lastCall.locator(".badge.completed").waitFor();
  await knowsOnly("Bea");
  await notionKnows("bob");
  await changesAndRemovesTheKey("bob");
  assert.equal(await page.locator("#problem").textContent(), "");
  await signOut();

  await signIn("ann");
  await knowsOnly("Ada");
  await notionKnows("ann");
  await changesAndRemovesTheKey("ann");
  await signsInAtAHostedServer("ann");
} catch (error) {
  await screenshot("failure");
  throw error;
} finally {
  await browser.close();
}
