// No call is ready before its validator has passed it, and whatever goes wrong in one refuses that call alone.

import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";

import { Parser } from "jsofar";
import { Predictor, Reader } from "jsofar/reader";
import { z } from "zod";

import { chatCall, collect, responsesCall, stalling } from "./streams.js";

const schemaOf = (validate) => ({ "~standard": { validate } });
const raise = (thrown) => { throw thrown; };
const revoked = () => {
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  return proxy;
};

const FAULTS = [
  ...[undefined, null, true, false, 0, "no", {}, [], { success: false }, new Error("no")].map((result) => () => result),
  ...[[], [{}], [null], new Array(2), ["no"], "no", true, {}, { map: () => [] }].map((issues) => (value) => ({ value, issues })),
  ...[7, 7n, null, Symbol("no"), Object.create(null), "\ud83d"].map((message) => () => ({ issues: [{ message }] })),
  ...[null, "a", [null], [Symbol("a")], [{}], [Object.create(null)], ["\ud83d"]].map((path) => () => ({ issues: [{ message: "no", path }] })),
  ...[undefined, null, Symbol("no"), Object.create(null), { toString: raise }].map((thrown) => () => raise(thrown)),
  () => raise(revoked()),
  revoked,
  async () => raise(new Error("no")),
  () => runInNewContext("Promise.reject(new Error('no'))"),
  (value) => ({ value, then: raise }),
  (value) => ({ value, get issues() { return raise(Object.create(null)); } }),
  () => ({ get value() { return raise(new Error("no")); } }),
  () => ({ issues: [{ get message() { return raise(new Error("no")); } }] }),
];

const CALLS = [["odd", "{}"], ["pay", '{"amount": "all"}'], ["pay", '{"amount": 1}']];
const pay = z.object({ amount: z.number() });
const verdicts = (calls) => calls.map((call) => [call.arguments, call.issues[0]?.code]);
const EXPECTED = [[null, "SCHEMA_VIOLATION"], [null, "SCHEMA_VIOLATION"], [{ amount: 1 }, undefined]];

async function read(options, delta) {
  const reader = new Reader(options);
  return [await reader.read([{ choices: [{ delta, finish_reason: delta.content ? "stop" : "tool_calls" }] }]), reader.state];
}

test("a validator's fault, at once or later, refuses its call, and other calls are still judged", async () => {
  const tool_calls = CALLS.map(([name, text], index) => ({ index, id: `${index}`, function: { name, arguments: text } }));
  for (const [index, fault] of FAULTS.flatMap((each) => [each, async (value) => each(value)]).entries()) {
    const [odd, which] = [schemaOf(fault), `fault ${index}: ${fault}`];
    const [turn, state] = await read({ tools: { odd, pay } }, { tool_calls });
    assert.deepEqual([verdicts(turn.calls), state], [EXPECTED, { pay: { amount: 1 } }], which);
    assert.equal((await read({ answerSchema: odd }, { content: "{}" }))[0].answer.status, "refused", which);

    const predictor = new Predictor({ tools: { odd, pay } });
    const calls = CALLS.map(([name, text], key) => (predictor.start(key, name), predictor.push(key, text), predictor.finish(key)));
    const judged = [...(await predictor.settled()), ...calls.filter((call) => call.status !== "pending")];
    assert.deepEqual([verdicts(judged), predictor.state], [EXPECTED, state], which);

    const parser = new Parser({ schema: odd });
    parser.push("{}");
    assert.throws(() => parser.finish(), { kind: "refused" }, which);
  }
});

test("a validator that is taken out of the tools later still judges", () => {
  const tools = { pay };
  const predictor = new Predictor({ tools });
  delete tools.pay;
  predictor.start(0, "pay");
  assert.equal(predictor.finish(0).status, "refused");
});

/** A validator that answers when the test says so. */
function held() {
  const answers = [];
  const schema = schemaOf(() => new Promise((resolve) => answers.push(resolve)));
  return { tools: { f: schema }, pass: (value) => answers.shift()({ value }), refuse: () => answers.shift()({ issues: [{ message: "no" }] }) };
}
const pause = () => new Promise((resolve) => setImmediate(resolve));
const endsOf = (events) => events.filter((event) => event.type === "call_ended").map(({ call }) => [call.status, call.arguments]);

test("neither a listener nor the validator itself sees a call as ready before the verdict", async () => {
  const seen = new Set();
  const look = () => void seen.add(reader.status("f")).add(reader.turn.calls[0]?.status).add(endsOf(reader.events())[0]?.[0]);
  const reader = new Reader({ tools: { f: schemaOf(() => (look(), { issues: [{ message: "no" }] })) }, earlyRelease: true });
  reader.subscribe(look);
  await reader.read(responsesCall("f", "{}"));
  assert.deepEqual([...seen].filter(Boolean).sort(), ["pending", "predicted", "refused", "streaming"]);
});

test("a finished reader's call is pending until its validator answers", async () => {
  const { tools, pass } = held();
  const [reader, heard] = [new Reader({ tools }), []];
  for (const event of chatCall("f", '{"a": 1}')) reader.pushEvent(event);
  const [call] = reader.finish().calls;
  assert.deepEqual([call.status, call.arguments, reader.status("f"), endsOf(reader.events())], ["pending", null, "predicted", []]);
  reader.subscribe(() => heard.push(reader.status("f")));
  setImmediate(pass, { a: "one" });
  assert.deepEqual([(await reader.settled()).calls[0].arguments, heard, endsOf(reader.events())], [{ a: "one" }, ["committed"], [["ready", { a: "one" }]]]);
});

test("a predictor's call is pending until its validator answers, unless it is rejected", async () => {
  const { tools, pass, refuse } = held();
  const predictor = new Predictor({ tools, perCall: true });
  for (const key of ["a", "b", "c"]) predictor.start(key, "f");
  assert.deepEqual([predictor.end("tool_calls").map((call) => call.status), predictor.status("f:a")], [["pending", "pending", "pending"], "predicted"]);
  assert.equal(predictor.reject("c").status, "refused");
  assert.throws(() => predictor.start("a", "f"), /open already/);
  setImmediate(() => (pass({ n: 1 }), refuse()));
  assert.deepEqual((await predictor.settled()).map((call) => [call.id, call.arguments]), [["a", { n: 1 }], ["b", null]]);
  pass({});
  await pause();
  assert.deepEqual([await predictor.settled(), predictor.state], [[], { "f:a": {} }]);
});

test("disposing of a predictor refuses its pending call", async () => {
  const predictor = new Predictor({ tools: held().tools });
  predictor.start(0, "f");
  predictor.finish(0);
  const calls = predictor.settled();
  predictor.dispose();
  assert.deepEqual([(await calls).map((call) => call.status), predictor.state], [["refused"], {}]);
});

test("read, follow and followEvents wait for a validator", async () => {
  const schema = pay.refine(async ({ amount }) => (await pause(), amount < 100));
  for (const [amount, value] of [[99, { amount: 99 }], [100, null]]) {
    const [events, fresh] = [chatCall("pay", JSON.stringify({ amount })), () => new Reader({ tools: { pay: schema } })];
    assert.deepEqual((await fresh().read(events)).calls[0].arguments, value);
    assert.deepEqual((await collect(fresh().follow(events))).at(-1).pay ?? null, value);
    assert.deepEqual(endsOf(await collect(fresh().followEvents(events))), [[value ? "ready" : "refused", value]]);
    assert.deepEqual((await read({ answerSchema: schema }, { content: JSON.stringify({ amount }) }))[0].answer.value, value);
  }
});

test("an early release comes with its verdict, though the stream has stalled", async () => {
  const { tools, pass } = held();
  const next = { type: "response.output_item.added", output_index: 1, item: { type: "function_call", id: "g", call_id: "b", name: "f", arguments: "" } };
  const ends = [];
  for await (const event of new Reader({ tools, earlyRelease: true }).followEvents(stalling([...responsesCall("f", "{}").slice(0, -1), next]))) {
    if (event.id === "b") setImmediate(pass, { n: 1 });
    if (ends.push(...endsOf([event])) > 0) break;
  }
  assert.deepEqual(ends, [["ready", { n: 1 }]]);
});

test("cancel, decline and dispose end the wait, and a later answer changes nothing", async () => {
  for (const stop of [(reader) => reader.cancel(), (reader) => reader.decline("a", "no"), (reader) => reader.dispose()]) {
    const { tools, pass } = held();
    const reader = new Reader({ tools });
    const states = collect(reader.follow(chatCall("f", "{}")));
    await pause();
    stop(reader);
    assert.deepEqual((await states).at(-1), {});
    pass({});
    await pause();
    assert.deepEqual(reader.state, {});
  }
});
