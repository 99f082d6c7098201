// The real clients, on transports that never leave the process.

import assert from "node:assert/strict";
import { test } from "node:test";

import { BedrockRuntimeClient, ConverseCommand } from "@aws-sdk/client-bedrock-runtime";
import { HTTPClient, Mistral } from "@mistralai/mistralai";
import { CohereClientV2 } from "cohere-ai";
import { Reader, ToolImage } from "jsofar/reader";

import { PROVIDERS } from "./streams.js";

const ASK = { model: "m", messages: [{ role: "user", content: "Weather?" }] };
const sse = (events) => new Response(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""), { headers: { "content-type": "text/event-stream" } });
const nextOf = (reader, result = "ok") => [...reader.turn.history(), ...reader.turn.toolResults([[reader.turn.calls[0].id, result]])];

/** What a client sends after its events must be what we would write after the bytes. */
async function demandTheSameRequest(ask, sent, body, result) {
  const [byEvents, byBytes] = [new Reader(), new Reader()];
  assert.deepEqual((await byEvents.read(await ask([]))).calls[0].arguments, { city: "Oslo", days: 2 });
  await byBytes.read(body());
  await ask(nextOf(byEvents, result));
  const expected = nextOf(byBytes, result);
  assert.deepEqual(narrowed(sent.at(-1).messages.slice(-expected.length), expected), expected);
}

/** Without the defaults that a client adds. */
function narrowed(value, shape) {
  if (Array.isArray(shape)) return value.map((element, at) => narrowed(element, shape[at]));
  if (typeof shape !== "object" || shape === null) return value ?? null;
  return Object.fromEntries(Object.keys(shape).map((key) => [key, narrowed(value?.[key], shape[key])]));
}

test("AWS's client gets bytes where it gave bytes", async () => {
  const content = [{ reasoningContent: { redactedContent: "/wBz" } }, { toolUse: { toolUseId: "a", name: "weather", input: { city: "Oslo", days: 2 } } }];
  const [body, sent] = [JSON.stringify({ output: { message: { role: "assistant", content } }, stopReason: "tool_use" }), []];
  const handle = async (request) => {
    sent.push(await new Response(request.body).json());
    return { response: { statusCode: 200, headers: {}, body: new TextEncoder().encode(body) } };
  };
  const client = new BedrockRuntimeClient({ region: "eu-west-1", credentials: { accessKeyId: "none", secretAccessKey: "none" }, requestHandler: { handle } });
  const ask = async (messages) => [await client.send(new ConverseCommand({ modelId: "m", messages }))];
  await demandTheSameRequest(ask, sent, () => [body], ["A chart", new ToolImage(Uint8Array.of(137, 80), "image/png")]);
  assert.deepEqual(sent[1].messages[0].content[0], content[0]);
});

test("Cohere's client", async () => {
  const [{ call }, sent] = [PROVIDERS.find(({ dialect }) => dialect === "cohere"), []];
  const client = new CohereClientV2({ token: "none", environment: "http://127.0.0.1", fetch: async (_, { body }) => (sent.push(JSON.parse(body)), sse(call)) });
  await demandTheSameRequest((messages) => client.chatStream({ ...ASK, messages }), sent, () => sse(call));
});

test("Mistral's client", async () => {
  const entry = { id: "abcdefghi", index: 0, function: { name: "weather", arguments: '{"city": "Oslo", "days": 2}' } };
  const [call, sent] = [[{ id: "r", model: "m", choices: [{ index: 0, delta: { tool_calls: [entry] }, finish_reason: "tool_calls" }] }], []];
  const httpClient = new HTTPClient({ fetcher: async (request) => (sent.push(await request.json()), sse(call)) });
  const client = new Mistral({ apiKey: "none", serverURL: "http://127.0.0.1", httpClient });
  await demandTheSameRequest((messages) => client.chat.stream({ ...ASK, messages }), sent, () => sse(call));
});

test("a prefill begins the answer", async () => {
  const response = { type: "message", stop_reason: "end_turn", content: [{ type: "text", text: '"a": 1}' }] };
  assert.deepEqual((await new Reader({ answer: "answer", prefill: "{" }).read([response])).answer.value, { a: 1 });
});
