// Cancelling and disposing while a stream is silent.

import assert from "node:assert/strict";
import { PassThrough } from "node:stream";
import { test } from "node:test";
import { setImmediate as pause } from "node:timers/promises";

import { Reader } from "jsofar/reader";

import { chatCall, collect, stalling } from "./streams.js";

const EVENTS = chatCall("f", '{"a": "b').slice(0, -1);
const never = new Promise(() => {});

/** Each gives a stream that falls silent, and a way to ask whether it was closed. */
const SOURCES = {
  "a Node stream"() {
    const stream = new PassThrough();
    for (const event of EVENTS) stream.write(`data: ${JSON.stringify(event)}\n\n`);
    return [stream, () => stream.destroyed];
  },
  "a web stream"(isClosed = false) {
    return [new ReadableStream({ start: (source) => EVENTS.forEach((event) => source.enqueue(event)), cancel: () => void (isClosed = true) }), () => isClosed];
  },
  "a stream with a controller"(controller = new AbortController()) {
    async function* items() {
      yield* EVENTS;
      await new Promise((_, reject) => controller.signal.addEventListener("abort", () => reject(new Error("aborted"))));
    }
    return [{ controller, [Symbol.asyncIterator]: items }, () => controller.signal.aborted];
  },
  "a stream with abort"(isClosed = false) {
    return [{ abort: () => (isClosed = true), [Symbol.asyncIterator]: () => stalling(EVENTS) }, () => isClosed];
  },
  "an iterator whose return never ends"(isClosed = false) {
    const items = stalling(EVENTS);
    return [{ [Symbol.asyncIterator]: () => ({ next: () => items.next(), return: () => ((isClosed = true), never) }) }, () => isClosed];
  },
};

for (const [name, source] of Object.entries(SOURCES)) {
  for (const stop of ["cancel", "dispose"]) {
    test(`${stop} ends each loop over ${name}, and closes it`, async () => {
      for (const loop of ["read", "follow", "followEvents"]) {
        const [reader, [stream, isClosed]] = [new Reader(), source()];
        const ended = loop === "read" ? reader.read(stream) : collect(reader[loop](stream));
        await pause();
        assert.deepEqual([reader.state, isClosed()], [{ f: { a: "b" } }, false]);
        reader[stop]();
        assert.ok(isClosed());
        const outcome = await ended;
        if (loop === "read") assert.equal(outcome.calls[0].status, "refused");
        if (loop === "follow") assert.deepEqual(outcome.at(-1), {});
      }
    });
  }

  test(`${name} is closed if it comes after the cancel, or the loop is left`, async () => {
    const [reader, [late, isLateClosed], [left, isLeftClosed]] = [new Reader(), source(), source()];
    let arrive;
    const turn = reader.read(new Promise((resolve) => (arrive = resolve)));
    await pause();
    reader.cancel();
    assert.ok((await turn).isOver);
    arrive(late);
    for await (const state of new Reader().follow(left)) if (state.f) break;
    assert.deepEqual([isLateClosed(), isLeftClosed()], [true, true]);
  });
}

test("a stream that has ended by itself is not aborted", async () => {
  const stream = Object.assign(chatCall("f", "{}"), { controller: new AbortController() });
  const reader = new Reader();
  await reader.read(stream);
  reader.dispose();
  assert.equal(stream.controller.signal.aborted, false);
});
