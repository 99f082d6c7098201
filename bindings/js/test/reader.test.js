import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { crc32 } from "node:zlib";

import { AgUiPredictor } from "jsofar/ag-ui";
import { AiSdkPredictor } from "jsofar/ai-sdk";
import { Predictor, Reader } from "jsofar/reader";
import * as v from "valibot";
import { z } from "zod";

import { chatCall, collect, PROVIDERS, recording } from "./streams.js";

test("a fetch response gives snapshots, and then a verdict", async () => {
  const body = recording("document");
  const pieces = Array.from({ length: Math.ceil(body.length / 99) }, (_, at) => body.subarray(at * 99, at * 99 + 99));
  const reader = new Reader({ mapping: { poem: { tool_name: "write_document", tool_argument: "document" } }, state: { user_name: 7 } });
  const states = await collect(reader.follow(new Response(ReadableStream.from(pieces))));
  assert.ok(states.length > 10 && states.every(({ poem }, at) => at === 0 || poem.startsWith(states[at - 1].poem)));
  assert.deepEqual(reader.state, { user_name: 7, poem: reader.turn.calls[0].arguments.document });
  assert.equal(reader.status("poem"), "committed");
});

test("a cut call rolls back, and has no arguments", async () => {
  const reader = new Reader();
  const states = await collect(reader.follow(chatCall("__proto__", '{"a": "🎨', "length")));
  assert.deepEqual(states.slice(-2).map((state) => JSON.stringify(state)), ['{"__proto__":{"a":"🎨"}}', "{}"]);
  assert.deepEqual(reader.finish().calls.map((call) => [call.arguments, call.issues[0].cause]), [[null, "token_limit"]]);
});

for (const { dialect, call: events } of PROVIDERS) {
  test(`${dialect}: events give a call, and the next request`, async () => {
    const reader = new Reader({ tools: { weather: z.object({ city: z.string(), days: z.number() }) }, earlyRelease: true });
    const [{ call }] = (await collect(reader.followEvents(events))).filter((event) => event.type === "call_ended");
    assert.deepEqual([reader.turn.dialect, reader.turn.issues, call.arguments], [dialect, [], { city: "Oslo", days: 2 }]);
    assert.match(JSON.stringify([reader.turn.history(), reader.turn.toolResults([[call.id, { sky: "sunny" }]])]), /Oslo.*sunny/);
  });
}

test("an AWS SDK's bytes are read", () => {
  const reader = new Reader();
  for (const event of PROVIDERS.find(({ dialect }) => dialect === "anthropic").call) reader.pushEvent({ chunk: { bytes: Buffer.from(JSON.stringify(event)) } });
  assert.equal(reader.finish().calls[0].arguments.city, "Oslo");
});

test("AWS's binary frames are read, and any damaged byte is noticed", () => {
  const word = (number) => Buffer.from(number.toString(16).padStart(8, "0"), "hex");
  const checked = (...parts) => Buffer.concat([...parts, word(crc32(Buffer.concat(parts)))]);
  const header = (name, value) => Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)]);
  const frame = ([type, event]) => {
    const [headers, payload] = [Buffer.concat([header(":message-type", "event"), header(":event-type", type)]), Buffer.from(JSON.stringify(event))];
    return checked(checked(word(16 + headers.length + payload.length), word(headers.length)), headers, payload);
  };
  const body = Buffer.concat(PROVIDERS.find(({ dialect }) => dialect === "bedrock").call.flatMap(Object.entries).map(frame));
  const read = (bytes) => {
    const reader = new Reader();
    reader.push(bytes);
    return reader.finish();
  };
  assert.deepEqual([read(body).issues, read(body).calls[0].arguments], [[], { city: "Oslo", days: 2 }]);
  for (let at = 0; at < body.length; at++) assert.notDeepEqual(read(body.with(at, body[at] ^ 1)).issues, [], `byte ${at}`);
});

for (const [library, schema] of [["zod", z.object({ days: z.number() })], ["valibot", v.object({ days: v.number() })]]) {
  test(`${library} refuses a call and an answer everywhere`, async () => {
    const reader = new Reader({ tools: { f: schema } });
    const { calls: [call], issues } = await reader.read(chatCall("f", '{"days": "3"}'));
    assert.deepEqual([call.arguments, issues[0].path, reader.state], [null, "/days", {}]);
    assert.match(reader.turn.toolResults([])[0].content, /SCHEMA_VIOLATION/);
    assert.equal((await new Reader({ tools: { f: schema } }).read(chatCall("toString", "{}"))).issues[0].code, "UNKNOWN_FUNCTION");
    assert.throws(() => new Reader({ tools: { f: { type: "object" } } }), /not a JSON Schema/);

    const answer = async (content) => (await new Reader({ answerSchema: schema }).read([{ choices: [{ delta: { content }, finish_reason: "stop" }] }])).answer.value;
    assert.deepEqual([await answer('{"days": 3}'), await answer("{}")], [{ days: 3 }, null]);
  });
}

test("declining, resuming and misuse", () => {
  const frames = chatCall("f", '{"a": 1}').map((event, id) => `id: ${id}\ndata: ${JSON.stringify(event)}\n\n`);
  const reader = new Reader({ perCall: true });
  reader.push(frames.slice(0, 3).join("").slice(0, -9));
  assert.equal(reader.resume().lastEventId, "1");
  reader.push(frames.join(""));
  assert.deepEqual(reader.state, { "f:a": { a: 1 } });
  reader.decline("a", "not now");
  assert.deepEqual([reader.state, reader.finish().issues[0].detail], [{}, "not now"]);
  assert.throws(() => reader.decline("b", ""), { kind: "unknown_call" });
  assert.throws(() => new Reader({ dialect: "smoke" }), /smoke/);
  assert.throws(() => new Reader({ options: { maxEventBytes: 9 } }).push(frames[0]), /max_event_bytes/);
});

test("a predictor joins split pairs, and keeps its calls apart", () => {
  const predictor = new Predictor();
  predictor.start(0, "f");
  predictor.start("0", "g");
  for (const unit of '{"a": "🎨"}'.split("")) predictor.push(0, unit);
  assert.equal(predictor.push("0", "{]").code, "ARGUMENTS_NOT_JSON");
  assert.deepEqual([predictor.finish(0).arguments, predictor.finish("0").arguments, predictor.state], [{ a: "🎨" }, null, { f: { a: "🎨" } }]);
});

test("a predictor's call may get its name late", () => {
  const predictor = new Predictor({ tools: { f: z.object({ a: z.number() }) } });
  assert.deepEqual([predictor.start(0), predictor.push(0, '{"a": 1}'), predictor.setName(0, "f")], [null, null, null]);
  assert.deepEqual([predictor.end("stop")[0].arguments, predictor.state], [{ a: 1 }, { f: { a: 1 } }]);
});

test("a displaced call stays in the state, and open paths follow it", () => {
  const predictor = new Predictor({ state: { base: [] } });
  for (const id of ["a", "b"]) {
    predictor.start(id, "f");
    predictor.push(id, `{"${id}": "`);
  }
  assert.deepEqual([predictor.state, predictor.openPaths.sort()], [{ base: [], "f:a": { a: "" }, f: { b: "" } }, ["/f", "/f/b", "/f:a", "/f:a/a"]]);
  predictor.reject("b");
  assert.deepEqual([predictor.state, predictor.openPaths], [{ base: [], f: { a: "" } }, ["/f", "/f/a"]]);
});

test("a predictor's call of an undeclared tool ends like any other", () => {
  const predictor = new Predictor({ tools: {} });
  assert.equal(predictor.start(0, "f").code, "UNKNOWN_FUNCTION");
  assert.deepEqual(predictor.end(null).map((call) => [call.name, call.status]), [["f", "refused"]]);
});

test("a predictor that is told the ending agrees with a reader", async () => {
  const tools = { f: z.object({ a: z.string().optional() }) };
  const verdicts = (calls) => calls.map((call) => [call.arguments, call.issues[0]?.code]);
  for (const reason of ["tool_calls", "length", "content_filter", "smoke", null]) {
    for (const [name, text] of [["f", '{"a": "🎨"}'], ["f", '{"a": "\ud83c'], ["f", '{"a": 1}'], ["f", "{]"], ["f", ""], ["g", "{}"]]) {
      const [predictor, reader] = [new Predictor({ tools }), new Reader({ tools })];
      predictor.start(0, name);
      predictor.push(0, text);
      const { calls } = await reader.read(chatCall(name, text, reason));
      assert.deepEqual([verdicts(predictor.end(reason)), predictor.state], [verdicts(calls), reader.state], `${name} ${text} ${reason}`);
      assert.deepEqual(predictor.end(reason), []);
    }
  }
});

test("a predictor judges arguments that a server has parsed as a reader does", async () => {
  for (const [reason, status] of [["stop", "ready"], ["length", "refused"]]) {
    const [predictor, reader] = [new Predictor(), new Reader()];
    predictor.start(0, "pay");
    predictor.pushParsed(0, { amount: 15 });
    assert.deepEqual(predictor.state, { pay: { amount: 15 } });
    const tool_calls = [{ function: { name: "pay", arguments: { amount: 15 } } }];
    const { calls } = await reader.read([{ model: "m", message: { role: "assistant", content: "", tool_calls }, done: true, done_reason: reason }]);
    assert.deepEqual([predictor.end(reason)[0].status, calls[0].status, predictor.state], [status, status, reader.state]);
  }
  assert.throws(() => new Predictor().pushParsed(0, undefined), TypeError);
});

test("a call that is rolled back stays ready", async () => {
  const reader = new Reader();
  await reader.read(chatCall("f", "{}"));
  reader.rollBack("a");
  assert.deepEqual([reader.state, reader.turn.calls[0].status], [{}, "ready"]);
});

test("a framework's stream has no history", async () => {
  const reader = new Reader();
  await reader.read([{ type: "RUN_STARTED", threadId: "t", runId: "r" }, { type: "RUN_FINISHED", threadId: "t", runId: "r" }]);
  for (const ask of [() => reader.turn.history(), () => reader.turn.toolResults([])]) assert.throws(ask, { kind: "no_history", message: /ag-ui/ });
});

const corpus = new URL("../../../../shared/corpus/frameworks.jsonl", import.meta.url);

test("the frameworks' recorded streams get their verdicts", { skip: !existsSync(corpus) }, async () => {
  const lines = (text) => text.split("\n").map((line) => line.replace(/^data: /, "")).filter((line) => line && line !== "[DONE]");
  const ready = (calls) => calls.filter((call) => call.status === "ready").map((call) => ({ name: call.name, arguments: call.arguments }));
  const cases = lines(readFileSync(corpus, "utf8")).map((line) => JSON.parse(line));
  assert.ok(cases.length > 0);
  for (const { name, stream, expect } of cases) {
    const events = lines(stream).map((line) => JSON.parse(line));
    for (const items of [[stream], events]) {
      const { dialect, calls, issues } = await new Reader().read(items);
      assert.deepEqual([dialect, ready(calls), issues.length === 0], [expect.dialect, expect.calls, expect.ok ?? issues.length === 0], name);
    }
    const Adapter = { "ai-sdk": AiSdkPredictor, "ag-ui": AgUiPredictor }[expect.dialect];
    const predictor = Adapter && new Adapter();
    if (predictor) assert.deepEqual(ready([...events.flatMap((event) => predictor.receive(event)), ...predictor.end()]), expect.calls, name);
  }
});

test("an event may hold errors, cycles and big integers", () => {
  for (const error of [new Error("No key"), runInNewContext("new Error('No key')"), new DOMException("No key")]) {
    const reader = new Reader();
    reader.pushEvent({ error: Object.assign(error, { request: { error, key: "secret" } }) });
    assert.match(reader.finish().issues[0].message, /No key/);
    assert.doesNotMatch(JSON.stringify(reader.turn), /secret/);
  }
  const knot = Array.from({ length: 30 }, () => ({}));
  for (const node of knot) node.others = [...knot];
  const twice = { day: new Date(0) };
  const args = { id: 2n ** 64n + 1n, absent: undefined, list: [twice, undefined, twice] };
  const extra = { knot, odd: { get broken() { throw new Error("no"); } } };
  const reader = new Reader();
  reader.pushEvent({ extra, candidates: [{ content: { parts: [{ functionCall: { name: "f", args } }] }, finishReason: "STOP" }] });
  assert.equal(reader.finish().calls[0].text, `{"id":18446744073709551617,"list":${JSON.stringify(args.list)}}`);
});

test("a result that was cut inside a pair is still sent", async () => {
  const reader = new Reader();
  await reader.read(chatCall("f", "{}"));
  assert.equal(reader.turn.toolResults([["a", "\\ud83d 🎨".slice(0, -1)]])[0].content, "\\ud83d \ufffd");
});
