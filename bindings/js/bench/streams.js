// Times each way to read one call's events, as a ratio to `JSON.parse` of each.

import { readUIMessageStream } from "ai7";
import { withToolInputs } from "jsofar/chat";
import { Reader } from "jsofar/reader";

import { available, deltasOf, OPENING } from "../test/chat/chunks.js";
import { compare } from "./timing.js";
import { textOf, WORKLOADS } from "./workloads.js";

/** @param {string} text @returns {object[]} */
function chatEvents(text) {
  const head = { id: "chatcmpl-0123456789abcdefghijklmnopqrs", object: "chat.completion.chunk", created: 1798000000, model: "gpt-4.1-mini" };
  /** @param {object} delta @param {string | null} reason */
  const event = (delta, reason = null) => ({ ...head, choices: [{ index: 0, delta, logprobs: null, finish_reason: reason }] });
  const deltas = deltasOf(text, 5).map(({ inputTextDelta }) => event({ tool_calls: [{ index: 0, function: { arguments: inputTextDelta } }] }));
  return [event({ role: "assistant", tool_calls: [{ index: 0, id: "a", type: "function", function: { name: "f", arguments: "" } }] }), ...deltas, event({}, "tool_calls")];
}

/** @param {Reader} reader */
function finish(reader) {
  if (reader.finish().calls[0].status !== "ready") throw new Error("the call was refused");
}

/** @param {Iterable<unknown>} stream */
async function follow(stream) {
  const reader = new Reader();
  for await (const state of reader.follow(stream)) void state;
  finish(reader);
}

/** @param {ReadableStream} stream */
async function readMessage(stream) {
  for await (const message of readUIMessageStream({ stream })) void message;
}

/** @param {string} workload */
function streamsOf(workload) {
  const text = textOf(workload);
  const texts = chatEvents(text).map((event) => JSON.stringify(event));
  const [objects, frames] = [texts.map((event) => JSON.parse(event)), texts.map((event) => new TextEncoder().encode(`data: ${event}\n\n`))];
  return { texts, objects, frames, chunks: [...OPENING, ...deltasOf(text, 5), available(JSON.parse(text))] };
}

/** @param {"push" | "pushEvent"} method @param {unknown[]} items */
function feed(method, items) {
  const reader = new Reader();
  for (const item of items) void (reader[method](item), reader.state);
  finish(reader);
}

/** @param {{ texts: string[] }} streams */
const floor = ({ texts }) => texts.forEach((event) => JSON.parse(event));
await compare(WORKLOADS, streamsOf, floor, {
  "push(bytes) and state": ({ frames }) => feed("push", frames),
  "pushEvent and state": ({ objects }) => feed("pushEvent", objects),
  "follow on bytes": ({ frames }) => follow(frames),
  "AI SDK, wrapped": async ({ chunks }) => readMessage(await withToolInputs({ sendMessages: async () => ReadableStream.from(chunks) }).sendMessages({})),
});
await compare(["document"], streamsOf, floor, { "AI SDK": ({ chunks }) => readMessage(ReadableStream.from(chunks)) });

/** All have five digits, so that ten times as many make ten times the text. @param {number} count */
const ids = (count) => Array.from({ length: count }, (_, index) => 10_000 + index);
/** @type {Record<string, (size: number) => unknown>} */
const shapes = {
  rows: (size) => ({ rows: ids(size).map((id) => ({ id, name: `Item number ${id}`, tags: ["new"] })) }),
  keys: (size) => Object.fromEntries(ids(size).map((id) => [`key ${id}`, id])),
  numbers: (size) => ({ numbers: ids(size) }),
  string: (size) => ({ text: ids(size).join(" and ") }),
};
/** @param {string} shape */
const twoSizes = (shape) => [2000, 20_000].map((size) => chatEvents(JSON.stringify(shapes[shape](size))));
await compare(Object.keys(shapes), twoSizes, ([small]) => follow(small), { "follow, ten times more": ([, large]) => follow(large) });
