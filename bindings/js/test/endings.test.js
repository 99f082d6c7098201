// Streams that break, stall or are left, and going on after them.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Reader } from "jsofar/reader";
import { z } from "zod";

import { chatCall, collect, responsesCall, stalling } from "./streams.js";

async function* breaking(items) {
  yield* items;
  throw new RangeError("lost");
}

const payment = z.object({ amount: z.number().max(200) });
const VALIDATORS = [payment, payment.refine(async () => true)];
const argumentsOf = (turn) => turn.calls.map((call) => call.arguments);

test("a stream that throws, fails or is left is no success", async () => {
  const [broken, left] = [new Reader(), new Reader()];
  const events = chatCall("f", '{"a": 1}').slice(0, -1);
  await assert.rejects(broken.read(breaking(events)), /lost/);
  for await (const state of left.follow(events)) if (state.f.a) break;
  for (const reader of [broken, left]) assert.deepEqual([reader.state, reader.turn.calls[0].status], [{}, "refused"]);
  assert.match((await new Reader().read(new Response(null, { status: 502 }))).issues[0].message, /502/);
  assert.match((await new Reader().read(Response.json({ error: { message: "No key" } }, { status: 401 }))).issues[0].message, /No key/);
});

test("a listener may cancel, which stops a stalled stream", async () => {
  let isCancelled = false;
  const stream = new ReadableStream({ start: (source) => source.enqueue(chatCall("f", "")[0]), cancel: () => void (isCancelled = true) });
  const reader = new Reader();
  reader.subscribe(() => reader.cancel());
  assert.deepEqual([(await reader.read(stream)).calls[0].status, isCancelled], ["refused", true]);
});

test("cancel ends the loop over a stalled iterable, with the rollback", async () => {
  const reader = new Reader();
  const states = collect(reader.follow(stalling(chatCall("f", '{"a": "b').slice(0, -1))));
  setImmediate(() => reader.cancel());
  assert.deepEqual((await states).slice(-2), [{ f: { a: "b" } }, {}]);
});

test("a stream that throws or stops anywhere can be resumed, and the validator's verdict holds", async () => {
  const ways = [(reader, stream) => reader.read(stream), (reader, stream) => collect(reader.follow(stream))];
  for (const [pay, way, amount] of VALIDATORS.flatMap((pay) => ways.flatMap((way) => [99, 9999].map((amount) => [pay, way, amount])))) {
    const [events, expected] = [responsesCall("pay", JSON.stringify({ amount })), amount === 99 ? { amount } : null];
    for (let cut = 1; cut < events.length; cut++) {
      for (const throws of [true, false]) {
        const reader = new Reader({ tools: { pay } });
        await (throws ? assert.rejects(way(reader, breaking(events.slice(0, cut))), /lost/) : way(reader, events.slice(0, cut)));
        assert.equal(reader.resume()?.sequenceNumber, cut - 1);
        await way(reader, events.slice(cut));
        assert.deepEqual([argumentsOf(reader.turn), reader.state], [[expected], expected ? { pay: expected } : {}], `cut at ${cut}`);
      }
    }
  }
});

test("after resuming, a cut call shows again, and no event is repeated", async () => {
  const [reader, events] = [new Reader(), responsesCall("f", '{"a": "bc"}')];
  const first = await collect(reader.followEvents(events.slice(0, 10)));
  assert.deepEqual(reader.state, {});
  reader.resume();
  assert.deepEqual(reader.snapshot(), { f: { a: "b" } });
  const all = [...first, ...(await collect(reader.followEvents(events)))];
  assert.equal(all.map((event) => event.text ?? "").join(""), '{"a": "bc"}');
  assert.deepEqual(all.at(-1).call.arguments, { a: "bc" });
});

test("after resuming, the state has no key of an event that was cut", async () => {
  const frames = responsesCall("f", "{}").map((event) => `data: ${JSON.stringify(event)}\n\n`);
  const reader = new Reader();
  await reader.read([frames[0], frames.at(-2).trimEnd()]);
  assert.ok(reader.resume());
  assert.deepEqual([reader.state, reader.turn.calls], [{}, []]);
  await reader.read(frames.slice(-2));
  assert.deepEqual(reader.state, { f: {} });
});

test("a call never keeps arguments that the rest of the response contradicts", async () => {
  for (const pay of VALIDATORS) {
    const [reader, events] = [new Reader({ tools: { pay } }), responsesCall("pay", '{"amount": 15}', '{"amount": 150}')];
    await assert.rejects(reader.read(breaking(events.slice(0, -1))));
    assert.deepEqual(argumentsOf(reader.turn), [{ amount: 15 }]);
    assert.ok(reader.resume());
    const [call] = (await reader.read(events.slice(-1))).calls;
    assert.deepEqual([call.arguments, call.issues[0].code, reader.state], [null, "RELEASED_TOO_EARLY", {}]);
  }
});

test("cancel, finish and leaving the loop are final", async () => {
  const events = responsesCall("f", "{}").slice(0, 3);
  for (const end of ["cancel", "finish"]) {
    const reader = new Reader();
    await assert.rejects(collect(reader.follow(breaking(events))));
    reader[end]();
    assert.equal(reader.resume(), null, end);
  }
  const left = new Reader();
  for await (const state of left.follow(events)) if (state.f) break;
  assert.equal(left.resume(), null);
});

test("a call that is ready after a broken stream can be rolled back, for good", async () => {
  const [reader, events] = [new Reader(), responsesCall("pay", '{"amount": 1}')];
  await reader.read(events.slice(0, -1));
  assert.deepEqual([reader.turn.calls[0].status, reader.status("pay")], ["ready", "committed"]);
  reader.rollBack("a");
  assert.deepEqual(reader.state, {});
  assert.ok(reader.resume());
  assert.deepEqual([argumentsOf(await reader.read(events.slice(-1))), reader.state], [[{ amount: 1 }], {}]);
});

test("a provider's error has the status of the response or the exception", async () => {
  const failure = ({ issues }) => issues.map(({ status, retryable }) => [status, retryable]);
  assert.deepEqual(failure(await new Reader().read(new Response('{"error": "no model"}', { status: 404 }))), [[404, false]]);
  for (const [fields, expected] of [
    [{}, [null, true]],
    [{ status: 429, code: "insufficient_quota" }, [429, false]],
    [{ error: { error: { type: "overloaded_error" } } }, [529, true]],
    [{ lastError: { statusCode: 503 } }, [503, true]],
  ]) {
    const [reader, error] = [new Reader(), Object.assign(new Error("no"), fields)];
    await assert.rejects(reader.read(Promise.reject(error)));
    assert.deepEqual(failure(reader.turn), [expected]);
  }
  const part = { type: "error", error: Object.assign(new Error("no"), { statusCode: 401 }) };
  assert.deepEqual(failure(await new Reader().read([{ type: "start" }, part])), [[401, false]]);
});
