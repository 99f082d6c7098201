// `withToolInputs` under the SDK's own `Chat`, across connections and bad endings.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";

import { createAnthropic } from "@ai-sdk/anthropic";
import { Chat } from "@ai-sdk/react";
import { DefaultChatTransport, streamText, tool } from "ai7";
import { withToolInputs } from "jsofar/chat";
import { z } from "zod";

import { connection } from "./connection.js";
import { collect } from "./streams.js";

const OPENING = [{ type: "start", messageId: "m" }, { type: "start-step" }];
const START = { type: "tool-input-start", toolCallId: "a", toolName: "write" };
const delta = (inputTextDelta) => ({ type: "tool-input-delta", toolCallId: "a", inputTextDelta });
const [FIRST, SECOND] = ['{"document":"Sand the', " boards"];
const AVAILABLE = { ...START, type: "tool-input-available", input: { document: "Done" } };

function chatOn(connections, { messages, ...options } = {}) {
  const transport = withToolInputs(new DefaultChatTransport({ ...options, fetch: async () => connections.shift().response }));
  const chat = new Chat({ transport, messages });
  const part = () => chat.lastMessage.parts.findLast((each) => each.toolCallId);
  const shown = (call = "a") => [transport.inputOf(call).snapshot(), transport.inputOf(call).hasFailed];
  async function shows(value, call) {
    for (let turn = 0; turn < 1000 && JSON.stringify(shown(call)[0]) !== JSON.stringify(value); turn++) await setImmediate();
    assert.deepEqual(shown(call), [value, false]);
  }
  return { chat, part, shown, shows };
}

test("the wrapped transport has every member of the transport", async () => {
  class Socket {
    #isOpen = true;
    url = "first";
    close() {
      this.#isOpen = false;
    }
    get isOpen() {
      return this.#isOpen;
    }
  }
  const socket = new Socket();
  const wrapped = withToolInputs(socket);
  wrapped.url = "second";
  await new Chat({ transport: wrapped }).dispose();
  assert.deepEqual([socket.isOpen, wrapped.isOpen, socket.url, { ...wrapped }.url, wrapped instanceof Socket], [false, false, "second", "second", true]);
});

for (const ending of ["lost", "stopped"]) {
  for (const isReplay of [true, false]) {
    test(`a call that is ${ending} and then ${isReplay ? "replayed" : "continued"} has its text once`, async () => {
      const [first, second] = [connection(), connection()];
      const { chat, part, shown, shows } = chatOn([first, second], { resumeStreamIsReplay: isReplay });
      const sent = chat.sendMessage({ text: "Go." });
      first.send(...OPENING, START, delta(FIRST));
      await shows({ document: "Sand the" });
      while (!part()) await setImmediate();
      await (ending === "lost" ? first.drop() : chat.stop());
      await sent;
      assert.deepEqual(shown(), [undefined, true]);

      const resumed = chat.resumeStream();
      second.send(...(isReplay ? [...OPENING, START, delta(FIRST)] : []), delta(SECOND));
      await shows({ document: "Sand the boards" });
      second.close();
      await resumed;
      assert.deepEqual([chat.lastMessage.parts.length, part().rawInput], [2, FIRST + SECOND]);
    });
  }
}

const STORED = { type: "tool-write", toolCallId: "a", state: "input-streaming", rawInput: FIRST };
const storedChat = (server) => chatOn([server], { resumeStreamIsReplay: false, messages: [{ id: "m", role: "assistant", parts: [{ type: "step-start" }, STORED] }] });

for (const isShownFirst of [true, false]) {
  test(`a stored call goes on growing, if it is first shown ${isShownFirst ? "before" : "after"} its next delta`, async () => {
    const server = connection();
    const { chat, part, shows } = storedChat(server);
    if (isShownFirst) await shows({ document: "Sand the" }, STORED);
    const resumed = chat.resumeStream();
    server.send(delta(SECOND), { type: "data-mark", data: 1 });
    while (chat.lastMessage.parts.length < 3) await setImmediate();
    await shows({ document: "Sand the boards" }, part());
    server.close();
    await resumed;
    assert.equal(part().rawInput, FIRST + SECOND);
  });
}

test("a stored call fails if there is no stream to resume", async () => {
  const { chat, shown, shows } = storedChat({ response: new Response(null, { status: 204 }) });
  await shows({ document: "Sand the" }, STORED);
  await chat.resumeStream();
  assert.deepEqual(shown(STORED), [undefined, true]);
});

for (const [inputEncoding, text] of [["text", "{ print $1 }"], [undefined, "12 SELECT name"]]) {
  test(`free text grows as a string, with the encoding ${inputEncoding}`, async () => {
    const server = connection();
    const { chat, shows } = chatOn([server]);
    const sent = chat.sendMessage({ text: "Go." });
    server.send(...OPENING, { ...START, inputEncoding }, delta(text.slice(0, 3)), delta(text.slice(3)));
    await shows(text);
    server.send({ ...AVAILABLE, input: text });
    server.close();
    await sent;
    await shows(text);
  });
}

for (const [json, reason, runs] of [['{"document":"Done"}', "tool_use", true], ['{"document":7}', "tool_use", false], ["", "max_tokens", false], ['{"document":"Done"}', "refusal", false]]) {
  test(`the call ${json} with ${reason} has failed only if the server does not run it`, async () => {
    const [model, server] = [connection(), connection()];
    model.send(
      { type: "message_start", message: { id: "m", usage: { input_tokens: 1 } } },
      { type: "content_block_start", index: 0, content_block: { type: "tool_use", id: "a", name: "write", input: {} } },
      { type: "content_block_delta", index: 0, delta: { type: "input_json_delta", partial_json: json } },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: reason }, usage: { output_tokens: 1 } },
      { type: "message_stop" },
    );
    model.close();
    let hasRun = false;
    const tools = { write: tool({ inputSchema: z.object({ document: z.string().optional() }), execute: async () => (hasRun = true) }) };
    const anthropic = createAnthropic({ apiKey: "none", fetch: async () => model.response });
    server.send(...(await collect(streamText({ model: anthropic("claude-sonnet-4-5"), tools, prompt: "Go." }).toUIMessageStream())));
    server.close();
    const { chat, part, shown } = chatOn([server]);
    await chat.sendMessage({ text: "Go." });
    assert.deepEqual([hasRun, ...shown(part())], runs ? [true, { document: "Done" }, false] : [false, undefined, true]);
  });
}

test("a bad ending spares a call that has its result, and an earlier call with the same id", async () => {
  const answered = [{ ...AVAILABLE, toolCallId: "b" }, { type: "tool-output-available", toolCallId: "b", output: 1 }];
  const transport = withToolInputs({ sendMessages: async () => ReadableStream.from([...OPENING, ...answered, AVAILABLE, { type: "abort" }]) });
  const earlier = transport.inputOf({ toolCallId: "a", state: "input-available", input: { document: "Earlier" } });
  await collect(await transport.sendMessages({}));
  assert.deepEqual([transport.inputOf("a"), transport.inputOf("b"), earlier].map(({ hasFailed }) => hasFailed), [true, false, false]);
});
