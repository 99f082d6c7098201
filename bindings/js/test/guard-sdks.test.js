// Real SDKs behind the guard: every good call runs, and no other.

import assert from "node:assert/strict";
import { test } from "node:test";

import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import * as ai6 from "ai";
import * as anthropic6 from "ai6-anthropic";
import * as google6 from "ai6-google";
import * as openai6 from "ai6-openai";
import * as ai7 from "ai7";
import { guard, JsofarError } from "jsofar/guard";
import OpenAI from "openai";

import { bodyOf, DIALECTS, sse } from "./providers.js";
import { collect } from "./streams.js";

const SCHEMA = { type: "object", properties: { amount: { type: "number" } } };
const [apiKey, messages] = ["none", [{ role: "user", content: "Pay." }]];

const aiSdk = ({ generateText, jsonSchema, streamText, tool }, modelOf) => async (fetch, stream, pay) => {
  const request = { model: modelOf({ apiKey, fetch }), messages, tools: { pay: tool({ inputSchema: jsonSchema(SCHEMA), execute: pay }) } };
  if (!stream) return generateText(request);
  for await (const part of streamText({ ...request, onError() {} }).fullStream) if (part.type === "error") throw part.error;
};

const CONSUMERS = [
  ...[[6, ai6, openai6.createOpenAI, anthropic6.createAnthropic, google6.createGoogleGenerativeAI], [7, ai7, createOpenAI, createAnthropic, createGoogleGenerativeAI]].flatMap(
    ([version, ai, openai, anthropic, google]) =>
      Object.entries({
        chat: (settings) => openai(settings).chat("gpt-4.1-mini"),
        responses: (settings) => openai(settings).responses("gpt-4.1-mini"),
        anthropic: (settings) => anthropic(settings)("claude-sonnet-4-5"),
        gemini: (settings) => google(settings)("gemini-2.5-flash"),
      }).map(([dialect, modelOf]) => [`the AI SDK ${version}`, dialect, aiSdk(ai, modelOf)]),
  ),
  ["OpenAI's runTools", "chat", (fetch, stream, pay) => {
    const tools = [{ type: "function", function: { name: "pay", parameters: SCHEMA, parse: JSON.parse, function: pay } }];
    return new OpenAI({ apiKey, fetch }).chat.completions.runTools({ model: "m", messages, tools, stream }, { maxChatCompletions: 1 }).done();
  }],
  ["OpenAI's SDK", "responses", async (fetch, stream, pay) => {
    const reply = await new OpenAI({ apiKey, fetch }).responses.create({ model: "m", input: "Pay.", tools: [{ type: "function", name: "pay" }], stream });
    if (!stream) return pay(JSON.parse(reply.output[0].arguments));
    for await (const { type, item } of reply) if (type === "response.output_item.done") pay(JSON.parse(item.arguments));
  }],
  ["Anthropic's tool runner", "anthropic", (fetch, stream, pay) => {
    const tools = [{ name: "pay", input_schema: SCHEMA, parse: (input) => input, run: pay }];
    return new Anthropic({ apiKey, fetch }).beta.messages.toolRunner({ model: "m", max_tokens: 9, max_iterations: 1, messages, tools, stream }).runUntilDone();
  }],
  ["Google's automatic calls", "gemini", async (fetch, stream, pay) => {
    const tool = { tool: async () => ({ functionDeclarations: [{ name: "pay" }] }), callTool: async ([{ args }]) => [{ functionResponse: { name: "pay", response: { output: pay(args) } } }] };
    const request = { model: "m", contents: "Pay.", config: { tools: [tool], automaticFunctionCalling: { maximumRemoteCalls: 1 } } };
    const { models } = new GoogleGenAI({ apiKey, httpOptions: { fetch } });
    return stream ? collect(await models.generateContentStream(request)) : models.generateContent(request);
  }],
  ["a consumer that runs a call once it parses", "chat", async (fetch, stream, pay) => {
    const reply = await new OpenAI({ apiKey, fetch }).chat.completions.create({ model: "m", messages, tools: [{}], stream });
    let text = "";
    for await (const { choices: [{ delta, message }] } of stream ? reply : [reply]) {
      const more = (delta ?? message).tool_calls?.[0].function.arguments ?? "";
      if (more && /^\{"amount": \d+\}$/.test((text += more))) pay(JSON.parse(text));
    }
  }],
];

function* badEndings(dialect, stream) {
  const [cut, good, malformed] = [['{"amount": 15', true], ['{"amount": 150}'], ['{"amount": 15,}']].map((how) => DIALECTS[dialect](...how));
  const chunksOf = ({ events, whole }) => (stream ? sse(events) : [JSON.stringify(whole)]);
  yield ["the token limit", chunksOf(cut)];
  if (["chat", "responses"].includes(dialect) || (stream && dialect === "anthropic")) yield ["malformed arguments", chunksOf(malformed)];
  yield ["another format", ["<html>"]];
  if (!stream) return yield ["half a body", [chunksOf(good)[0].slice(0, -9)]];
  const unended = sse(good.events.slice(0, -good.ending));
  yield ["an early end", unended];
  yield ["a broken connection", [...unended, new TypeError("terminated")]];
}

const refusalIn = (error) => (error instanceof JsofarError || !error ? error : refusalIn(error.cause));

for (const [name, dialect, consume] of CONSUMERS) {
  for (const stream of [true, false]) {
    test(`${name} on ${dialect}, ${stream ? "streamed" : "whole"}`, async () => {
      async function outcomeOf(chunks) {
        const [ran, headers] = [[], { "content-type": stream ? "text/event-stream" : "application/json" }];
        let requests = 0;
        const fetch = guard(async () => (requests++, new Response(bodyOf(chunks), { headers })));
        const error = await consume(fetch, stream, (input) => (ran.push(input), "paid")).then(() => undefined, (error) => error);
        return { ran, error, requests };
      }

      const { events, whole } = DIALECTS[dialect]('{"amount": 150}');
      const good = await outcomeOf(stream ? sse(events) : [JSON.stringify(whole)]);
      assert.deepEqual([good.error, good.ran], [undefined, [{ amount: 150 }]]);
      for (const [ending, chunks] of badEndings(dialect, stream)) {
        // This SDK will not ask for arguments in pieces while it runs calls itself.
        if (name.startsWith("Google") && stream && ending === "the token limit") continue;
        const { ran, error, requests } = await outcomeOf(chunks);
        assert.deepEqual([ran, refusalIn(error)?.kind, requests], [[], "refused", 1], `${ending}: ${error}`);
        assert.ok(refusalIn(error).issues[0].code);
      }
    });
  }
}
