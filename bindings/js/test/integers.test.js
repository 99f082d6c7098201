// Integers that a number cannot hold.

import assert from "node:assert/strict";
import { test } from "node:test";

import fc from "fast-check";
import { Parser } from "jsofar";
import { AgUiPredictor } from "jsofar/ag-ui";
import { Predictor, Reader } from "jsofar/reader";
import { z } from "zod";

import { chatCall } from "./streams.js";

const ID = 2n ** 53n + 1n;
const TEXT = `{"id": ${ID}}`;
const claude = (input) => ({ type: "message", stop_reason: "tool_use", content: [{ type: "tool_use", id: "a", name: "f", input }] });

function finished(text, options) {
  const parser = new Parser(options);
  parser.push(text);
  return parser.finish();
}

test("only an integer beyond 2^53 is a BigInt", () => {
  const text = `[${ID}, -${ID}, ${ID}.0, 9007199254740991, 1e21, -6.5E+300, 10000000000000000.0, ${ID}.5, 0.${ID}, "\\"${ID}", "\\\\", {"9": ${ID}0, "1": ${ID}1}]`;
  const expected = [ID, -ID, ID, 2 ** 53 - 1, 1e21, -6.5e300, 1e16, 2 ** 53 + 2, Number(`0.${ID}`), `"${ID}`, "\\", { 9: ID * 10n, 1: ID * 10n + 1n }];
  for (const lenient of [false, true]) assert.deepEqual([finished(text, { lenient }), finished(String(ID), { lenient })], [expected, ID]);
});

test("calls, answers and validators get the digits, and the state stays JSON", async () => {
  for (const tools of [undefined, { f: z.object({ id: z.bigint() }) }]) {
    const reader = new Reader({ tools });
    assert.deepEqual((await reader.read(chatCall("f", TEXT))).calls[0].arguments, { id: ID });
    assert.equal(JSON.stringify(reader.state), '{"f":{"id":9007199254740992}}');
  }
  assert.equal((await new Reader({ tools: { f: z.object({ id: z.number() }) } }).read(chatCall("f", TEXT))).calls[0].status, "refused");
  assert.deepEqual((await new Reader({ answer: "answer" }).read([{ choices: [{ delta: { content: TEXT }, finish_reason: "stop" }] }])).answer.value, { id: ID });
  const events = [{ type: "TOOL_CALL_START", toolCallName: "f" }, { type: "TOOL_CALL_ARGS", delta: TEXT }, { type: "TOOL_CALL_END" }, { type: "RUN_FINISHED" }];
  const predictor = new AgUiPredictor({ state: { earlier: ID } });
  assert.deepEqual(events.flatMap((event) => predictor.receive({ toolCallId: "a", ...event }))[0].arguments, { id: ID });
});

test("a parsed value comes back as it was given", () => {
  const leaf = fc.oneof(fc.bigInt({ min: ID }), fc.bigInt({ max: -ID }), fc.constantFrom(2 ** 60, -1e20, 1.5, "#", '"#1', `##${ID}`, "\\"), fc.string());
  const values = fc.dictionary(fc.constantFrom("#", "a", "7", "0"), fc.oneof(leaf, fc.array(leaf)), { noNullPrototype: true });
  for (const value of fc.sample(values, { seed: 1, numRuns: 200 })) {
    const [predictor, reader] = [new Predictor(), new Reader()];
    predictor.start(0, "f");
    predictor.pushParsed(0, value);
    reader.pushEvent(claude(value));
    assert.deepEqual([predictor.end("stop")[0].arguments, reader.finish().calls[0].arguments], [value, value]);
  }
});

test("the next request has the digits, and goes through JSON.stringify", async () => {
  const turn = await new Reader().read([claude({ id: ID, round: 10n ** 17n })]);
  const id = JSON.rawJSON ? ID : `"${ID}"`;
  assert.equal(JSON.stringify(turn.history()[0].content[0].input), `{"id":${id},"round":100000000000000000}`);
  assert.equal(turn.toolResults([["a", { deleted: ID }]])[0].content[0].content, `{"deleted":${ID}}`);
});
