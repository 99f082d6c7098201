// The LangGraph example in headless Chromium. With SCREENSHOT set to a path, it saves a picture of the approval.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { launchChromium } from "../../../bindings/js/test/chromium.js";

const cwd = new URL("../../../bindings/python/examples/langgraph_agui", import.meta.url);
const server = spawn("python", ["-m", "uvicorn", "server:app", "--port", "0"], { cwd, stdio: ["ignore", "ignore", "pipe"] });
process.on("exit", () => server.kill());
const url = await new Promise((resolve, reject) => {
  const log = [];
  server.on("exit", () => reject(new Error(log.join("\n"))));
  createInterface(server.stderr).on("line", (line) => {
    log.push(line);
    if (line.includes("running on")) resolve(line.match(/http:\S+/)[0]);
  });
});
const browser = await launchChromium();
after(async () => {
  await browser.close();
  server.kill();
});

test("a document grows, a cut one rolls back, and one waits for approval", async () => {
  const page = await browser.newPage({ viewport: { width: 800, height: 560 } });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => ["warning", "error"].includes(message.type()) && faults.push(message.text()));
  await page.goto(url);
  const article = page.locator("#document");
  const log = await article.evaluateHandle((element) => {
    const texts = [];
    const note = () => element.textContent !== texts.at(-1) && texts.push(element.textContent);
    new MutationObserver(note).observe(element, { childList: true });
    return texts;
  });

  /** Gives the new texts that the page has shown by the end of the run. */
  async function press(name, status) {
    const before = await article.textContent();
    await page.getByRole("button", { name }).click();
    await page.waitForSelector("#wishes:enabled, #approval:not([hidden])");
    assert.equal(await article.getAttribute("class"), status);
    const texts = await log.evaluate((texts) => texts.splice(0));
    return texts[0] === before ? texts.slice(1) : texts;
  }
  const grows = (texts) => assert.ok(texts.length > 3 && texts.every((text, at) => text.startsWith(texts[at - 1] ?? "")), texts.join("|"));

  const story = await press("Write a story", "committed");
  grows(story);
  assert.match(story.at(-1), /kept the lamp lit\.$/);

  const cut = await press("Get cut off", "rolled_back");
  assert.equal(cut.pop(), story.at(-1));
  grows(cut);

  grows(await press("Publish a notice", "awaiting_approval"));
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });
  assert.deepEqual(await press("Reject", "rolled_back"), [story.at(-1)]);

  const notice = await press("Publish a notice", "awaiting_approval");
  assert.deepEqual(await press("Approve", "committed"), [`${notice.at(-1)}\n\nSigned, the keeper`]);
  assert.deepEqual(faults, []);
});
