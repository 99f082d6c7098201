// The hook and the example in headless Chromium. With SCREENSHOTS set to a folder, it saves pictures there.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";

import { createServer } from "vite";

import { gateway } from "../../../tests/clients/servers.js";
import { launchChromium } from "./chromium.js";

const served = await gateway();
process.env.JSOFAR_GATEWAY = served.url;
const browser = await launchChromium();
after(async () => {
  await browser.close();
  served.child.kill();
});

async function open(context, folder) {
  const vite = await createServer({ root: fileURLToPath(new URL(folder, import.meta.url)), logLevel: "error", server: { host: "127.0.0.1" } });
  const [page, faults] = [await browser.newPage({ viewport: { width: 1000, height: 560 } }), []];
  page.on("pageerror", (error) => faults.push(error.message));
  context.after(async () => {
    await page.close();
    await vite.close();
    assert.deepEqual(faults, []);
  });
  await page.goto((await vite.listen()).resolvedUrls.local[0]);
  return page;
}

test("the hook renders at most once a frame, and memo skips what has ended", async (context) => {
  const page = await open(context, "hook");
  await page.waitForFunction(() => document.body.textContent.includes("x."));
  const { frames, pushes, lists, firstRow } = await page.evaluate(() => globalThis.counts);
  assert.ok(lists > 1 && lists <= frames + 1 && lists < pushes, `${lists} renders in ${frames} frames`);
  assert.deepEqual([firstRow, await page.textContent("#hydrated")], [1, "2"]);
});

test("the dashboard has a skeleton for the open card, and a visible rollback that keeps the committed plan", async (context) => {
  const page = await open(context, "../example");
  const picture = (name) => process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
  await page.getByText("Stream a plan").click();
  await page.waitForFunction(() => document.querySelector('.card[aria-busy="false"] ~ .card[aria-busy="true"] p:empty'));
  await picture("streaming");
  await page.getByText("whole and valid").waitFor();
  await page.waitForFunction(() => document.querySelectorAll('.card[aria-busy="false"]').length === 5);
  await page.getByText("cut off").click();
  await page.getByText("Rolled back: cut off by the token limit").waitFor();
  assert.match(await page.textContent(".rolled-back"), /Scrape and sand/);
  const kept = () => page.waitForFunction(() => document.querySelectorAll('[aria-label="Plan"] .card[aria-busy="false"]').length === 5);
  await kept();
  assert.ok((await page.locator(".rolled-back .card").count()) < 5);
  await picture("rolled-back");
  await page.route("**/v1/**", (route) => route.abort());
  await page.getByText("Stream a plan").click();
  await page.getByText("is not answering").waitFor();
  await kept();
  assert.equal(await page.locator(".rolled-back").count(), 0);
});

test("the dashboard can be stopped, and says when the gateway has", async (context) => {
  const page = await open(context, "../example");
  for (const [end, words] of [[() => page.getByText("Stop").click(), "you stopped it"], [() => served.child.kill("SIGKILL"), "is not answering"]]) {
    await page.getByText("Stream a plan").click();
    await page.waitForSelector(":not(.rolled-back) > .cards > .card");
    await end();
    await page.getByText(words).waitFor();
    await page.waitForSelector(".rolled-back");
  }
  await page.getByText("Stream a plan").click();
  await page.waitForSelector(".rolled-back", { state: "detached" });
  await page.getByText("is not answering").waitFor();
});
