import assert from "node:assert/strict";
import { after, test } from "node:test";

import * as ai6 from "ai";
import * as ai7 from "ai7";
import { Parser } from "jsofar";
import { withToolInputs } from "jsofar/chat";
import { useSoFar } from "jsofar/react";
import { createElement } from "react";
import { renderToString } from "react-dom/server";

import { available, deltasOf, OPENING } from "./chat/chunks.js";
import { chatPages } from "./chat/page.js";
import { collect } from "./streams.js";

const START = [...OPENING, ...deltasOf('{"n": 12, "document": "Hello', 3)];
const REST = [...deltasOf(' there"}', 3), available({ n: 12, document: "Hello there" })];
const CLOSING = [{ type: "finish-step" }, { type: "finish" }];
/** How a response goes on, and what is left on the screen. */
const ENDINGS = {
  whole: [[...REST, ...CLOSING], "Hello there"],
  invalid: [[{ type: "tool-input-error", toolCallId: "a", toolName: "write", input: "x", errorText: "no" }, ...CLOSING], ""],
  "taken back": [[...REST, { type: "finish-step" }, { type: "finish", finishReason: "content-filter" }], ""],
  "tool failed": [[...REST, { type: "tool-output-error", toolCallId: "a", errorText: "no" }, ...CLOSING], ""],
  reset: [[...REST, { type: "reset-step" }, ...CLOSING], ""],
  error: [[{ type: "error", errorText: "no" }], ""],
  abort: [[{ type: "abort" }], ""],
  cut: [CLOSING, ""],
  closed: [[], ""],
  dropped: [null, ""],
};

const pages = await chatPages();
after(pages.close);

for (const [name, [chunks, left]] of Object.entries(ENDINGS)) {
  test(`useChat, ${name}: the input shows while it streams, and the messages end as without us`, async () => {
    const messages = [];
    for (const query of ["plain", ""]) {
      const { page, response, send, ended } = await pages.ask(query);
      await send(START);
      await page.getByText("Hello").waitFor();
      if (!query) assert.deepEqual(await page.evaluate(() => [globalThis.shown.at(-1), globalThis.chat.messages[1].parts[1].input]), ["/document", undefined]);
      if (chunks) await send(chunks).then(() => response.end());
      else response.destroy();
      await ended();
      if (!query) await page.waitForFunction((left) => document.body.innerText.trim() === left, left);
      messages.push(await page.evaluate(() => [globalThis.chat.status, globalThis.chat.messages[1]]));
      await page.close();
    }
    assert.deepEqual(messages[1], messages[0]);
  });
}

for (const query of ["typed", "slow"]) {
  test(`useChat, with a ${query} schema: the input grows, and a value of another type does not reach the page`, async () => {
    const { page, send, response } = await pages.ask(query);
    const other = [{ type: "tool-input-start", toolCallId: "b", toolName: "write" }, ...deltasOf('{"document": {"text": "No"}', 3, "b")];
    await send([...OPENING, ...other, ...START.slice(OPENING.length)]);
    await page.getByText("Hello").waitFor();
    await send(deltasOf(" there", 3));
    await page.getByText("Hello there").waitFor();
    assert.deepEqual(await page.locator("output").allTextContents(), ["Hello there", ""]);
    response.end();
  });
}

test("useChat: Stop takes the input off the screen", async () => {
  const { page, send, response } = await pages.ask();
  await send(START);
  await page.getByText("Hello").waitFor();
  await page.evaluate(() => globalThis.chat.stop());
  await page.waitForFunction(() => document.body.innerText.trim() === "" && document.querySelector(".failed"));
  response.end();
});

for (const name of ["whole", "abort"]) {
  test(`useChat, ${name}: a later call with the same id leaves an earlier one as it was`, async () => {
    const [chunks, left] = ENDINGS[name];
    const first = await pages.ask();
    const { page } = first;
    await first.send([...START, ...chunks]).then(() => first.response.end());
    await first.ended();
    const { send, response, ended } = await pages.askIn(page);
    const shown = () => page.locator("output").evaluateAll((all) => all.map((each) => [each.textContent, each.className]));
    const expected = [[left, left ? "" : "failed"], ["Bye", ""]];
    await send([{ type: "start", messageId: "next" }, ...OPENING.slice(1), ...deltasOf('{"document": "Bye', 3)]);
    await page.getByText("Bye").waitFor();
    assert.deepEqual(await shown(), expected);
    await send([...deltasOf('"}', 3), available({ document: "Bye" }), ...CLOSING]).then(() => response.end());
    await ended();
    assert.deepEqual(await shown(), expected);
  });
}

test("a call that comes again after a reset, or on a renewed connection, is the same call", async () => {
  const streamOf = (...chunks) => async () => ReadableStream.from(chunks);
  const transport = withToolInputs({ sendMessages: streamOf(...START), reconnectToStream: streamOf(...START, { type: "reset-step" }, ...START, ...REST) });
  const input = transport.inputOf("a");
  const seen = [[input.hasFailed, input.snapshot()]];
  for (const connect of [transport.sendMessages, transport.reconnectToStream]) {
    await collect(await connect({}));
    seen.push([input.hasFailed, input.snapshot()]);
  }
  assert.deepEqual(seen, [[false, undefined], [true, undefined], [false, { n: 12, document: "Hello there" }]]);
});

test("each step's call keeps its own input under an id that they share", async () => {
  const step = (n) => [{ type: "start-step" }, available({ n })];
  const transport = withToolInputs({ sendMessages: async () => ReadableStream.from([...step(1), ...step(2)]) });
  const first = transport.inputOf("a");
  await collect(await transport.sendMessages({}));
  assert.deepEqual([first.snapshot(), transport.inputOf("a").snapshot()], [{ n: 1 }, { n: 2 }]);
});

for (const [version, { readUIMessageStream }] of [[6, ai6], [7, ai7]]) {
  test(`the SDK ${version} gets one delta for each call, however they interleave`, async () => {
    const other = [{ type: "tool-input-start", toolCallId: "b", toolName: "x" }, ...deltasOf('{"a": ]', 2, "b")];
    const chunks = [...START, ...other, ...REST, ...CLOSING];
    const transport = withToolInputs({ reconnectToStream: async () => ReadableStream.from(chunks) });
    const passed = await collect(await transport.reconnectToStream({}));
    const [ours, theirs] = await Promise.all([passed, chunks].map((each) => collect(readUIMessageStream({ stream: ReadableStream.from(each) }))));
    assert.deepEqual([passed.filter(({ type }) => type === "tool-input-delta").length, ours.at(-1)], [2, theirs.at(-1)]);
    assert.deepEqual(["a", "b"].map((id) => transport.inputOf(id).snapshot()), [{ n: 12, document: "Hello there" }, undefined]);
  });
}

test("on a server the hook has no value, whatever its source has", () => {
  const parser = new Parser();
  parser.push('"live');
  assert.equal(renderToString(createElement(() => useSoFar(parser).value ?? "nothing")), "nothing");
});
