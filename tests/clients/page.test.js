// The live page in headless Chromium. With SCREENSHOT set to a path, it saves the README's picture.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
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

async function visit(context, width = 1180, height = 720) {
  const page = await browser.newPage({ viewport: { width, height } });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.url().startsWith(served.url) || faults.push(request.url()));
  context.after(() => page.close().then(() => assert.deepEqual(faults, [])));
  await page.goto(served.url);
  return page;
}

async function open(context, width, height) {
  const page = await visit(context, width, height);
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
  for (const [button, reason] of [["#ask-cut", /token limit/], ["#ask-invalid", /did not fit.*\/steps\/3\/hours: expected number, got a string/]]) {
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

const events = (...all) => ({ contentType: "text/event-stream", body: all.map((event) => `: ping\r\n\r\ndata:${JSON.stringify(event)}\r\n\r\n`).join("") });

async function outcomeOf(page, answer) {
  await page.route("**/agui", answer, { times: 1 });
  await page.click("#send");
  await page.waitForSelector("#outcome:not(.running)");
  return page.textContent("#outcome");
}

test("each failure is a plain sentence", async (context) => {
  const page = await open(context);
  assert.equal(await outcomeOf(page, (route) => route.abort()), "The gateway could not be reached.");
  assert.equal(await outcomeOf(page, (route) => route.fulfill({ status: 502, body: "<h1>Bad gateway</h1>" })), "The gateway answered with status 502.");
  const message = "PROVIDER_ERROR: the upstream answered 500";
  assert.equal(await outcomeOf(page, (route) => route.fulfill(events({ type: "RUN_ERROR", code: "PROVIDER_ERROR", message }))), "The model's server failed.");
  assert.equal(await page.textContent("#details pre"), message);
});

test("a proxy's comments are skipped, and a run without calls claims none", async (context) => {
  assert.equal(await outcomeOf(await open(context), (route) => route.fulfill(events({ type: "RUN_FINISHED" }))), "Finished. The model made no call.");
});

test("a token and Enter at once wait for the models", async (context) => {
  const page = await visit(context);
  await page.fill("#token", "sesame");
  const [request] = await Promise.all([page.waitForRequest((request) => request.method() === "POST"), page.press("#token", "Enter")]);
  assert.equal(request.postDataJSON().forwardedProps.model, "fixture/plan");
});

test("--model is the page's first choice, even if the upstream does not list it", async (context) => {
  const [other, page] = [await gateway(["--upstream", standIn.url, "--model", "a</script>"]), await browser.newPage()];
  context.after(() => other.child.kill());
  await page.goto(other.url);
  await page.waitForSelector("option", { state: "attached" });
  assert.equal(await page.inputValue("#model"), "a</script>");
});

test("a prompt about cutting gets a whole plan, by keyboard, at phone width", async (context) => {
  const page = await open(context, 340);
  await page.fill("#prompt", "Plan how to cut my hedge");
  await page.focus("#send");
  await page.keyboard.press("Enter");
  await page.waitForSelector("#outcome.finished, #outcome.failed");
  const facts = await page.evaluate(() => [document.activeElement.id, document.documentElement.scrollWidth <= innerWidth, document.querySelector("#outcome").className]);
  assert.deepEqual(facts, ["send", true, "finished"]);
  if (process.env.SCREENSHOT) await page.screenshot({ path: `${process.env.SCREENSHOT}.phone.png`, fullPage: true });
  await page.keyboard.press("Enter");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.waitForSelector("#outcome.failed");
  assert.equal(await page.evaluate(() => document.activeElement.id), "stop");
});

test("right-to-left text runs from the right", async (context) => {
  const page = await open(context);
  await page.fill("#prompt", "שלום!");
  await outcomeOf(page, (route) => route.fulfill(events({ type: "STATE_SNAPSHOT", snapshot: { plan: { title: "مرحبا!" } } }, { type: "RUN_FINISHED" })));
  for (const text of [page.locator("#prompt"), page.getByText("مرحبا!")]) assert.equal(await text.evaluate((node) => getComputedStyle(node).direction), "rtl");
});

test("a wrong token is named as wrong", async (context) => {
  for (const token of ["barley", "sésame 🔑"]) {
    const page = await visit(context);
    await page.fill("#token", token);
    await page.click("#send");
    await page.getByText("That token is wrong.").waitFor();
  }
});

test("each status of the upstream has its cause", async (context) => {
  const refusing = createServer((request, response) => response.writeHead(refusing.status ?? 500).end(JSON.stringify({ error: { message: "no", code: refusing.code } }))).listen(0, "127.0.0.1");
  await once(refusing, "listening");
  const [other, page] = [await gateway(["--upstream", `http://127.0.0.1:${refusing.address().port}/v1`, "--model", "m"]), await browser.newPage()];
  context.after(() => (other.child.kill(), refusing.close()));
  await page.goto(other.url);
  for (const [status, cause, code] of [[400, /invalid/], [401, /key/], [429, /too many requests.*Try again/], [503, /Try again/], [429, /used up\.$/, "insufficient_quota"]]) {
    Object.assign(refusing, { status, code });
    assert.match(await outcomeOf(page, (route) => route.continue()), cause);
  }
});

for (const width of [390, 320]) {
  test(`at ${width} px the plan is in view while it fills, and nothing is clipped`, async (context) => {
    const page = await open(context, width);
    await page.click("#send");
    await page.waitForFunction(() => document.querySelectorAll(".predicted tr").length > 4);
    const facts = await page.evaluate(() => [
      document.querySelectorAll(".predicted tr")[4].getBoundingClientRect().top < innerHeight,
      [...document.querySelectorAll("html, .value, #prompt")].every((node) => node.scrollWidth <= node.clientWidth),
    ]);
    if (process.env.SCREENSHOT) await page.screenshot({ path: `${process.env.SCREENSHOT}.${width}.png` });
    assert.deepEqual(facts, [true, true]);
  });
}

test("a sample is off during a run, and Stop works while the models load", async (context) => {
  const page = await open(context);
  await page.click("#send");
  await page.click("#ask-cut", { force: true });
  assert.equal(await page.inputValue("#prompt"), "Plan how to paint my shed.");
  await page.route("**/v1/models", () => {});
  await page.reload();
  await page.click("#send");
  await page.click("#stop");
  await page.getByText("Stopped").waitFor();
});

test("a long echo keeps few nodes, and a long integer its digits", async (context) => {
  const page = await open(context);
  const text = "word ".repeat(40_000);
  await page.selectOption("#model", "fixture/echo");
  await page.fill("#prompt", text);
  await page.click("#send");
  await page.waitForSelector("#outcome.finished");
  assert.ok((await page.textContent("#raw")).includes(text.trim()));
  assert.ok((await page.locator("#raw *").count()) < 1000);
  const body = 'data: {"type": "STATE_SNAPSHOT", "snapshot": {"a": [9007199254740993]}}\n\ndata: {"type": "RUN_FINISHED"}\n\n';
  await outcomeOf(page, (route) => route.fulfill({ contentType: "text/event-stream", body }));
  assert.equal(await page.textContent(".chip"), "9007199254740993");
});

/** Starts a run whose events the test gives by hand. Each batch is drawn before the next, and "break" breaks the connection. */
async function runByHand(page) {
  await page.evaluate(() => {
    globalThis.fetch = async () => new Response(new ReadableStream({ start: (body) => (globalThis.body = body) }));
  });
  await page.click("#send");
  return (...all) => page.evaluate(async (all) => {
    const { body } = globalThis;
    if (all[0] === "break") body.error(new TypeError("network error"));
    else if (all[0] === "close") body.close();
    else body.enqueue(new TextEncoder().encode(all.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("")));
    // The next drawing removes this mark.
    const mark = document.querySelector("#state").appendChild(new Comment());
    while (mark.isConnected) await new Promise(requestAnimationFrame);
  }, all);
}

const TEXT_START = { type: "TEXT_MESSAGE_START", messageId: "m" };
const text = (delta) => ({ type: "TEXT_MESSAGE_CONTENT", messageId: "m", delta });
const patch = (...delta) => ({ type: "STATE_DELTA", delta });
const predict = (value) => [patch({ op: "add", path: "/plan", value }), { type: "CUSTOM", name: "jsofar.key", value: { key: "plan", status: "predicted" } }];
const isInView = (page, selector) => page.locator(selector).last().evaluate((node) => {
  const { left, top, width, height } = node.getClientRects()[0];
  return node.contains(document.elementFromPoint(left + width / 2, top + Math.min(height / 2, 10)));
});

test("on a phone, Stop and the latest text stay in view, and then the plan", async (context) => {
  const page = await open(context, 390, 664);
  const give = await runByHand(page);
  await give(TEXT_START, text("Hello"));
  assert.deepEqual([await isInView(page, "#stop"), await isInView(page, "#raw span")], [true, true]);
  await give(...Array(60).fill(text("line\n")), text("last"));
  assert.deepEqual([await isInView(page, "#stop"), await isInView(page, "#raw span")], [true, true]);
  await give(...predict({ title: "Shed", steps: Array(40).fill({ name: "Paint" }) }));
  assert.deepEqual([await isInView(page, "#stop"), await isInView(page, ".card dd:first-of-type")], [true, true]);
  await page.evaluate(() => scrollTo(0, 600));
  await give(text("more"));
  assert.deepEqual([await isInView(page, "#stop"), await page.evaluate(() => scrollY)], [true, 600]);
});

test("on a phone, a text reply is in view though an earlier plan is kept", async (context) => {
  const page = await open(context, 390, 664);
  const snapshot = { plan: { steps: Array(40).fill({ name: "Paint" }) } };
  await (await runByHand(page))({ type: "STATE_SNAPSHOT", snapshot }, TEXT_START, text("Hello"));
  assert.ok(await isInView(page, "#raw span"));
});

test("the raw deltas can be scrolled back during a run, and follow again from their end", async (context) => {
  const page = await open(context);
  const [give, lines] = [await runByHand(page), Array(80).fill(text("line\n"))];
  await give(TEXT_START, ...lines);
  await page.evaluate(() => (document.querySelector("#raw").scrollTop = 100));
  await give(...lines);
  assert.equal(await page.evaluate(() => document.querySelector("#raw").scrollTop), 100);
  await page.evaluate(() => (document.querySelector("#raw").scrollTop = 1e6));
  await give(...lines, text("last"));
  assert.ok(await isInView(page, "#raw span"));
});

test("Send stays where it is when the models arrive", async (context) => {
  const page = await visit(context);
  const places = async () => {
    const boxes = [];
    for (const width of [320, 390, 540, 600, 700, 900]) {
      await page.setViewportSize({ width, height: 720 });
      boxes.push(await page.locator("#send").boundingBox());
    }
    return boxes;
  };
  await page.fill("#token", "sesame");
  const before = await places();
  await page.route("**/v1/models", (route) => route.fulfill({ json: { data: [{ id: "a-long-name/".repeat(5) }] } }));
  await page.press("#token", "Tab");
  await page.waitForSelector("#wishes");
  assert.deepEqual(await places(), before);
});

test("a lost connection is named, with the rollback if there was one", async (context) => {
  const page = await open(context);
  for (const [end, shown, words] of [["break", predict({ title: "Shed" }), "Rolled back. "], ["close", predict({}), "Rolled back. "], ["break", [TEXT_START], ""]]) {
    const give = await runByHand(page);
    await give(...shown);
    await give(end);
    assert.equal(await page.textContent("#outcome.failed"), `${words}The connection to the gateway was lost.`);
  }
});

test("a sample leaves the prompt alone, and each button is large enough to tap", async (context) => {
  const page = await open(context, 390, 664);
  for (const button of await page.locator("button").all()) assert.ok((await button.boundingBox()).height >= 44);
  const [request] = await Promise.all([page.waitForRequest("**/agui"), page.click("#ask-cut")]);
  assert.match(request.postDataJSON().messages[0].content, /cut off/);
  assert.equal(await page.inputValue("#prompt"), "Plan how to paint my shed.");
});

test("long text breaks only where it would in one piece", async (context) => {
  const page = await open(context);
  const whole = "Several extraordinarily long words, and then some more. ".repeat(100);
  await (await runByHand(page))(TEXT_START, ...whole.match(/.{1,3}/g).map(text));
  const [shown, height, heightInOnePiece] = await page.locator("#raw p").evaluate((line) => {
    const facts = [line.innerText, line.offsetHeight];
    line.replaceChildren(line.textContent);
    return [...facts, line.offsetHeight];
  });
  assert.deepEqual([shown.split(/\s+/), height], [whole.split(/\s+/), heightInOnePiece]);
});

test("a long value leaves the other columns in view, and their words whole", async (context) => {
  const page = await open(context);
  const long = "x".repeat(400);
  await (await runByHand(page))(...predict({ steps: [{ name: long, [long]: 1, supplies: [long], priority: "medium" }] }));
  for (const width of [1180, 820, 600, 390]) {
    await page.setViewportSize({ width, height: 720 });
    assert.ok(await page.locator(".value").evaluate((node) => node.scrollWidth <= node.clientWidth), `${width}`);
    assert.ok((await page.getByRole("cell", { name: "medium" }).evaluate((cell) => {
      const range = new Range();
      range.selectNodeContents(cell);
      return new Set([...range.getClientRects()].map(({ top }) => top)).size;
    })) === 1, `${width}`);
  }
});

test("a rolled-back card can be read, in light and dark", async (context) => {
  const page = await open(context);
  const give = await runByHand(page);
  await give(...predict({ steps: [{ name: "Paint" }] }));
  await give("break");
  for (const [colorScheme, ground] of [["light", 255], ["dark", 18]]) {
    await page.emulateMedia({ colorScheme });
    const contrasts = await page.locator(".rolled_back :is(dt, th, td, .badge)").evaluateAll((nodes, ground) => nodes.map((node) => {
      const opacity = (node) => (node ? getComputedStyle(node).opacity * opacity(node.parentElement) : 1);
      const light = (rgb) => [0.2126, 0.7152, 0.0722].reduce((sum, weight, i) => sum + weight * ((rgb[i] / 255 + 0.055) / 1.055) ** 2.4, 0.05);
      const ink = getComputedStyle(node).color.match(/\d+/g).map((part) => ground + (part - ground) * opacity(node));
      const ratio = light(ink) / light([ground, ground, ground]);
      return Math.max(ratio, 1 / ratio);
    }), ground);
    assert.ok(contrasts.length === 4 && Math.min(...contrasts) >= 4.5, `${colorScheme}: ${contrasts}`);
  }
});

test("a value that comes in pieces is put together", async (context) => {
  const page = await open(context);
  await (await runByHand(page))(
    patch({ op: "add", path: "/plan", value: { list: ["a", "old", "c"] } }, { op: "add", path: "/piece~1", value: "b" }),
    { type: "CUSTOM", name: "jsofar.append", value: { op: "append", path: "/piece~1", value: "b" } },
    patch({ op: "remove", path: "/plan/list/1" }, { op: "move", from: "/piece~1", path: "/plan/list/1" }, { op: "add", path: "/plan/__proto__", value: ["d"] }),
  );
  assert.deepEqual([await page.locator(".chip").allTextContents(), await page.locator(".card").count()], [["a", "bb", "c", "d"], 1]);
});
