// The live page in headless Chromium. With SCREENSHOT set to a path, it saves the README's picture.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, test } from "node:test";
import { chromium } from "playwright-core";
import { callDelta, gateway, upstream } from "./servers.js";

const MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";
const standIn = await upstream(async function* () {
  yield* [{ content: MARKUP }, callDelta(JSON.stringify({ title: MARKUP, steps: [], [MARKUP]: [MARKUP] }), "set_plan")];
});
const served = await gateway(["--upstream", standIn.url], { JSOFAR_TOKEN: "sesame" });
const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-quic", "--disable-background-networking"] });
after(async () => {
  await browser.close();
  served.child.kill();
  standIn.server.close();
});

async function open(context) {
  const page = await browser.newPage({ viewport: { width: 1180, height: 720 } });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.url().startsWith(served.url) || faults.push(request.url()));
  context.after(() => assert.deepEqual(faults, []));
  await page.goto(served.url);
  await page.fill("#token", "sesame");
  await page.press("#token", "Tab");
  await page.waitForSelector("#wishes");
  return page;
}

test("a call is predicted beside its deltas, and then committed", async (context) => {
  const page = await open(context);
  await page.click("#send");
  const border = (status) => page.waitForFunction((status) => {
    const card = document.querySelector(`.card.${status}`);
    return card && getComputedStyle(card).borderStyle;
  }, status).then((style) => style.jsonValue());
  assert.notEqual(await border("predicted"), await border("committed"));
  assert.equal(await page.locator(".committed tr").count(), 6);
  assert.equal(JSON.parse(await page.textContent("#raw .call")).title, "Paint the old shed");
  if (process.env.SCREENSHOT) {
    await page.click("#send");
    await page.waitForFunction(() => document.querySelectorAll(".predicted tr").length > 4);
    await page.screenshot({ path: process.env.SCREENSHOT });
  }
});

test("a failed call rolls back, with its reason", async (context) => {
  const page = await open(context);
  for (const [button, reason] of [["#ask-cut", /token limit/], ["#ask-invalid", /TYPE_MISMATCH.*\/steps\/3\/hours/]]) {
    await page.click(button);
    await page.waitForSelector("#outcome.failed");
    assert.match(await page.textContent("#outcome"), reason);
    assert.match(await page.textContent(".rolled_back"), /Scrape and sand/);
    assert.equal(await page.locator(".predicted, .committed").count(), 0);
  }
});

test("stopping a run rolls its prediction back, and the next run works", async (context) => {
  const page = await open(context);
  await page.click("#send");
  await page.waitForSelector(".card.predicted");
  await page.click("#stop");
  await page.waitForSelector(".card.rolled_back");
  assert.equal(await page.textContent("#outcome"), "Stopped, and rolled back.");
  assert.equal(await page.locator(".predicted, .committed").count(), 0);
  await page.click("#send");
  await page.waitForSelector("#outcome.finished");
  assert.deepEqual([await page.locator(".committed").count(), await page.locator(".rolled_back").count()], [1, 0]);
});

test("a model's text is never markup", async (context) => {
  const page = await open(context);
  await page.evaluate(() => document.querySelector("#model").add(new Option("m", "m", false, true)));
  await page.click("#send");
  await page.waitForSelector("#outcome.finished");
  assert.equal((await page.textContent("#state")).split(MARKUP).length, 4);
  assert.equal(await page.locator("main img, main b").count(), 0);
});
