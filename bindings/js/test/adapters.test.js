// Each adapter, fed by the real package.

import assert from "node:assert/strict";
import { test } from "node:test";

import { HttpAgent } from "@ag-ui/client";
import * as ai6 from "ai";
import { MockLanguageModelV3 } from "ai/test";
import * as ai7 from "ai7";
import { MockLanguageModelV4 } from "ai7/test";
import { AgUiPredictor } from "jsofar/ag-ui";
import { AiSdkPredictor } from "jsofar/ai-sdk";
import { Reader } from "jsofar/reader";
import { z } from "zod";

import { collect } from "./streams.js";

const note = z.object({ text: z.string().optional() });

async function throughAgUi(events) {
  const run = { threadId: "t", runId: "r" };
  const mapping = { type: "CUSTOM", name: "PredictState", value: [{ state_key: "draft", tool: "note", tool_argument: "text" }] };
  const all = [{ type: "RUN_STARTED", ...run }, { type: "STATE_SNAPSHOT", snapshot: { draft: "old" } }, mapping, ...events(run)];
  const body = all.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
  const agent = new HttpAgent({ url: "http://127.0.0.1/", fetch: async () => new Response(body, { headers: { "content-type": "text/event-stream" } }) });
  const [predictor, drafts, calls] = [new AgUiPredictor({ tools: { note } }), new Set(), []];
  await agent.runAgent({}, { onEvent: ({ event }) => void (calls.push(...predictor.receive(event)), drafts.add(predictor.state.draft)) });
  const direct = new AgUiPredictor({ tools: { note } });
  assert.deepEqual(all.flatMap((event) => direct.receive(event)), calls);
  return { drafts: [...drafts].slice(1), last: predictor.state.draft, calls: calls.map((call) => call.arguments) };
}

const start = { type: "TOOL_CALL_START", toolCallId: "a", toolCallName: "note" };
const args = (delta) => ({ type: "TOOL_CALL_ARGS", toolCallId: "a", delta });
const end = { type: "TOOL_CALL_END", toolCallId: "a" };

test("AG-UI: a call is predicted by the run's mapping, in events or in chunks", async () => {
  const expected = { drafts: ["old", "He", "Hello"], last: "Hello", calls: [{ text: "Hello" }] };
  assert.deepEqual(await throughAgUi((run) => [start, args('{"text": "He'), args('llo"}'), end, { type: "RUN_FINISHED", ...run }]), expected);
  const chunks = [{ ...start, type: "TOOL_CALL_CHUNK", delta: '{"text": "He' }, { type: "TOOL_CALL_CHUNK", delta: 'llo"}' }];
  assert.deepEqual(await throughAgUi((run) => [...chunks, { type: "RUN_FINISHED", ...run }]), expected);
});

test("AG-UI: a call that is cut off, or answered before its end, is rolled back", async () => {
  const result = { type: "TOOL_CALL_RESULT", messageId: "m", toolCallId: "a", content: "refused" };
  for (const events of [[args('{"text": "He'), end], [result, end]]) {
    const { last, calls } = await throughAgUi((run) => [start, ...events, { type: "RUN_FINISHED", ...run }]);
    assert.deepEqual([last, calls], ["old", [null]]);
  }
  assert.deepEqual((await throughAgUi(() => [start, args('{"text": "He"}'), { type: "RUN_ERROR", message: "lost" }])).calls, [null]);
});

const call = (id, deltas, toolName = "note") => [
  { type: "tool-input-start", id, toolName },
  ...deltas.map((delta) => ({ type: "tool-input-delta", id, delta })),
  { type: "tool-input-end", id },
  { type: "tool-call", toolCallId: id, toolName, input: deltas.join("") },
];
const finish = (unified) => ({ type: "finish", finishReason: { unified }, usage: { inputTokens: {}, outputTokens: {} } });
const STREAMS = [["fullStream", (result) => result.fullStream], ["a UI message stream", (result) => result.toUIMessageStream({ onError: String })]];

for (const [version, sdk, Model] of [[6, ai6, MockLanguageModelV3], [7, ai7, MockLanguageModelV4]]) {
  for (const [stream, partsOf] of STREAMS) {
    const name = `AI SDK ${version}, ${stream}`;

    function partsFrom(steps, { execute, ...options } = {}) {
      const model = new Model({ doStream: async () => ({ stream: sdk.simulateReadableStream({ chunks: steps.shift() }) }) });
      const tools = { note: sdk.tool({ inputSchema: note, execute, toModelOutput: () => ({ type: "text", value: "done" }) }) };
      return collect(partsOf(sdk.streamText({ model, prompt: "Write", tools, stopWhen: sdk.stepCountIs(steps.length), onError() {}, ...options })));
    }

    /** A predictor and a reader must agree. */
    async function through(steps, options) {
      const parts = await partsFrom(steps, options);
      const [predictor, texts, calls] = [new AiSdkPredictor({ tools: { note } }), new Set(), []];
      for (const part of parts) {
        calls.push(...predictor.receive(part));
        texts.add(predictor.state.note?.text);
      }
      const turn = await new Reader({ tools: { note } }).read(parts);
      assert.deepEqual([turn.dialect, turn.calls], ["ai-sdk", calls]);
      return { texts: [...texts].slice(1), ran: calls.map((call) => call.arguments), state: predictor.state, turn };
    }

    test(`${name}: a whole call commits, and a cut one does not, even if it was repaired`, async () => {
      const whole = await through([[...call("a", ['{"text": "He', 'llo"}']), finish("tool-calls")]]);
      assert.deepEqual([whole.texts, whole.ran, whole.state], [["He", "Hello"], [{ text: "Hello" }], { note: { text: "Hello" } }]);
      const experimental_repairToolCall = async ({ toolCall }) => ({ ...toolCall, input: `${toolCall.input}"}` });
      for (const options of [{}, { experimental_repairToolCall }]) {
        const cut = await through([[...call("a", ['{"text": "He']), finish("length")]], options);
        assert.deepEqual([cut.texts, cut.ran, cut.state], [["He"], [null], {}]);
      }
    });

    test(`${name}: a call waits for the finish reason`, async () => {
      for (const [deltas, reason, ran] of [[[], "tool-calls", {}], [[], "length", null], [['{"text": "a"}'], "content-filter", null]]) {
        assert.deepEqual((await through([[...call("a", deltas), finish(reason)]])).ran, [ran], reason);
      }
    });

    test(`${name}: each step has its own ending, whatever its tool gives or throws`, async () => {
      const odd = { id: 1n, absent: undefined };
      odd.self = odd;
      for (const execute of [async () => odd, () => Promise.reject(new Error("no disk"))]) {
        const steps = [[...call("a", ['{"text": "one"}']), finish("tool-calls")], [...call("b", ['{"text": "two"}']), finish("content-filter")]];
        const { ran, state } = await through(steps, { execute });
        assert.deepEqual([ran, state], [[{ text: "one" }, null], { note: { text: "one" } }]);
      }
    });

    test(`${name}: an error keeps its message, and an undeclared tool is refused`, async () => {
      const failed = await through([[...call("a", ['{"text": "He']).slice(0, 2), { type: "error", error: new Error("overloaded") }]]);
      assert.deepEqual([failed.ran, failed.state], [[null], {}]);
      assert.match(failed.turn.issues.map((issue) => issue.message).join(), /overloaded/);
      assert.deepEqual((await through([[...call("a", ["{}"], "purge"), ...call("b", ["{}"]), finish("tool-calls")]])).ran, [null, {}]);
    });
  }
}

test("AG-UI: interleaved chunks each get their own arguments", () => {
  const predictor = new AgUiPredictor();
  const chunk = (toolCallId, delta) => ({ type: "TOOL_CALL_CHUNK", toolCallId, toolCallName: "f", delta });
  const events = [chunk("a"), chunk("b"), chunk("a", '{"x": 1}'), chunk("b", '{"x": 2}'), { type: "RUN_FINISHED" }];
  assert.deepEqual(events.flatMap((event) => predictor.receive(event)).map((call) => call.arguments), [{ x: 1 }, { x: 2 }]);
});

test("AI SDK: each call of each step gets one verdict", () => {
  const predictor = new AiSdkPredictor();
  const [start, end] = ["tool-input-start", "tool-input-available"].map((type) => ({ type, toolCallId: "a", toolName: "f", input: { x: 1 } }));
  const parts = [start, { type: "tool-input-delta", toolCallId: "a", inputTextDelta: '{"x": 1}' }, end, { type: "finish-step" }, { type: "start-step" }, start, { type: "error" }, end, { type: "finish", finishReason: "stop" }];
  assert.deepEqual(parts.flatMap((part) => predictor.receive(part)).map((call) => call.status), ["ready", "refused"]);
});

const [started, finished] = [{ type: "RUN_STARTED" }, { type: "RUN_FINISHED" }];
const whole = (text) => [start, args(JSON.stringify({ text })), end];
const feed = (predictor, ...events) => events.flatMap((event) => predictor.receive(event)).map((call) => call.arguments ?? call.issues[0].code);

test("state outlasts a run, and a run that broke off gives way to the next", () => {
  const predictor = new AgUiPredictor({ state: { kept: 1 } });
  assert.deepEqual(feed(predictor, started, ...whole("one")), []);
  assert.deepEqual(feed(predictor, finished, started, { ...start, toolCallId: "b" }), [{ text: "one" }]);
  assert.deepEqual([feed(predictor, started), predictor.state], [["CALL_WITHDRAWN"], { kept: 1, note: { text: "one" } }]);
  assert.deepEqual([feed(predictor, ...whole("two"), finished), predictor.status("note")], [[{ text: "two" }], "committed"]);
});

test("a snapshot takes the place of a written call, which still gets its verdict", () => {
  const predictor = new AgUiPredictor({ tools: { note } });
  const snapshot = { type: "STATE_SNAPSHOT", snapshot: { note: "saved" } };
  feed(predictor, started, start, args('{"text": "He'), snapshot);
  assert.deepEqual(predictor.state, { note: { text: "He" } });
  assert.deepEqual([feed(predictor, args('"}'), end, snapshot, finished), predictor.state], [[{ text: "He" }], { note: "saved" }]);
});

test("a run whose events stop is ended once", () => {
  const predictor = new AgUiPredictor();
  feed(predictor, started, start, args('{"text": "He'));
  assert.deepEqual([predictor.end().map((call) => call.status), predictor.end(), predictor.state], [["refused"], [], {}]);
});

test("a call that the next run finds open leaves the state", () => {
  const predictor = new AgUiPredictor();
  feed(predictor, started, start, args('{"text": "He'));
  assert.deepEqual(predictor.state, { note: { text: "He" } });
  feed(predictor, started);
  assert.deepEqual([predictor.state, predictor.snapshot()], [{}, {}]);
});

test("a pending call gets one verdict, from `settled` or from a later event", async () => {
  const tools = { note: note.refine(async ({ text }) => text !== "bad") };
  const statuses = (calls) => calls.map((call) => [call.status, call.arguments]);
  const predictor = new AgUiPredictor({ tools });
  for (const [text, verdict] of [["one", ["ready", { text: "one" }]], ["bad", ["refused", null]]]) {
    feed(predictor, started, ...whole(text));
    assert.deepEqual([statuses(predictor.receive(finished)), predictor.status("note")], [[["pending", null]], "predicted"]);
    assert.deepEqual([statuses(await predictor.settled()), predictor.state, await predictor.settled()], [[verdict], { note: { text: "one" } }, []]);
  }
  feed(predictor, started, ...whole("two"));
  predictor.receive(finished);
  await new Promise((resolve) => predictor.subscribe(resolve));
  assert.deepEqual([feed(predictor, started, ...whole("three")), await predictor.settled()], [[{ text: "two" }], []]);

  const overtaken = [finished, started].flatMap((event) => predictor.receive(event));
  assert.equal([...overtaken, ...(await predictor.settled())].filter((call) => call.status !== "pending").length, 1);
});

test("an undeclared tool, a validator and a limit refuse calls, and nothing throws", () => {
  const run = (options, text) => feed(new AgUiPredictor(options), started, ...whole(text), finished);
  assert.deepEqual([run({ tools: {} }, "a"), run({ tools: { note } }, 7)], [["UNKNOWN_FUNCTION"], ["SCHEMA_VIOLATION"]]);
  assert.match(run({ options: { maxEventBytes: 99 } }, "a".repeat(99)).join(), /^[A-Z_]+$/);
});
