// Whatever goes wrong in a validator refuses that call, and no other.

import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";

import { Parser } from "jsofar";
import { Predictor, Reader } from "jsofar/reader";
import { z } from "zod";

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
  async (value) => ({ value }),
  async () => raise(new Error("no")),
  () => runInNewContext("Promise.resolve({ value: 1 })"),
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

function read(options, delta) {
  const reader = new Reader(options);
  reader.pushEvent({ choices: [{ delta, finish_reason: delta.content ? "stop" : "tool_calls" }] });
  return [reader.finish(), reader.state];
}

test("a validator's fault refuses its call, and later calls are still judged", () => {
  const tool_calls = CALLS.map(([name, text], index) => ({ index, id: `${index}`, function: { name, arguments: text } }));
  for (const [index, fault] of FAULTS.entries()) {
    const [odd, which] = [schemaOf(fault), `fault ${index}: ${fault}`];
    const [turn, state] = read({ tools: { odd, pay } }, { tool_calls });
    assert.deepEqual([verdicts(turn.calls), state], [EXPECTED, { pay: { amount: 1 } }], which);
    assert.equal(read({ answerSchema: odd }, { content: "{}" })[0].answer.status, "refused", which);

    const predictor = new Predictor({ tools: { odd, pay } });
    const calls = CALLS.map(([name, text], key) => (predictor.start(key, name), predictor.finish(key, text)));
    assert.deepEqual([verdicts(calls), predictor.state], [EXPECTED, state], which);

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
  assert.equal(predictor.finish(0, "{}").status, "refused");
});
