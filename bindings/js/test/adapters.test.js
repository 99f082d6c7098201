// Each adapter, fed by the real package.

import assert from "node:assert/strict";
import { test } from "node:test";

import { HttpAgent } from "@ag-ui/client";
import { simulateReadableStream, streamText, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { AgUiPredictor } from "jsofar/ag-ui";
import { AiSdkPredictor } from "jsofar/ai-sdk";
import { z } from "zod";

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

for (const [name, partsOf] of [["fullStream", (result) => result.fullStream], ["a UI message stream", (result) => result.toUIMessageStream()]]) {
  async function through(deltas, reason, options = {}) {
    const chunks = [
      { type: "tool-input-start", id: "a", toolName: "note" },
      ...deltas.map((delta) => ({ type: "tool-input-delta", id: "a", delta })),
      { type: "tool-input-end", id: "a" },
      { type: "tool-call", toolCallId: "a", toolName: "note", input: deltas.join("") },
      { type: "finish", finishReason: { unified: reason }, usage: { inputTokens: {}, outputTokens: {} } },
    ];
    const model = new MockLanguageModelV3({ doStream: async () => ({ stream: simulateReadableStream({ chunks }) }) });
    const [predictor, texts, calls] = [new AiSdkPredictor({ tools: { note } }), new Set(), []];
    for await (const part of partsOf(streamText({ model, prompt: "Write", tools: { note: tool({ inputSchema: note }) }, ...options }))) {
      calls.push(...predictor.receive(part));
      texts.add(predictor.state.note?.text);
    }
    return [[...texts].slice(1), calls.map((call) => call.arguments), predictor.state];
  }

  test(`AI SDK, ${name}: a whole call commits, and a cut one does not, even if it was repaired`, async () => {
    assert.deepEqual(await through(['{"text": "He', 'llo"}'], "tool-calls"), [["He", "Hello"], [{ text: "Hello" }], { note: { text: "Hello" } }]);
    const experimental_repairToolCall = async ({ toolCall }) => ({ ...toolCall, input: `${toolCall.input}"}` });
    for (const options of [{}, { experimental_repairToolCall }]) assert.deepEqual(await through(['{"text": "He'], "length", options), [["He"], [null], {}]);
    assert.deepEqual([(await through([], "tool-calls"))[1], (await through([], "length"))[1]], [[{}], [null]]);
  });
}

test("AG-UI: interleaved chunks each get their own arguments", () => {
  const predictor = new AgUiPredictor();
  const chunk = (toolCallId, delta) => ({ type: "TOOL_CALL_CHUNK", toolCallId, toolCallName: "f", delta });
  const events = [chunk("a"), chunk("b"), chunk("a", '{"x": 1}'), chunk("b", '{"x": 2}'), { type: "RUN_FINISHED" }];
  assert.deepEqual(events.flatMap((event) => predictor.receive(event)).map((call) => call.arguments), [{ x: 1 }, { x: 2 }]);
});

test("AI SDK: each call of each step gets one verdict", () => {
  const predictor = new AiSdkPredictor();
  const [start, end] = ["tool-input-start", "tool-input-available"].map((type) => ({ type, toolCallId: "a", toolName: "f", input: {} }));
  const parts = [start, end, { type: "start-step" }, start, { type: "error" }, end, { type: "finish", finishReason: "stop" }];
  assert.deepEqual(parts.flatMap((part) => predictor.receive(part)).map((call) => call.status), ["ready", "refused"]);
});
