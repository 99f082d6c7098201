// Times each way to read one call's events, as a ratio to `JSON.parse` of each.

import { readFileSync } from "node:fs";

import { readUIMessageStream } from "ai7";
import { withToolInputs } from "jsofar/chat";
import { Reader } from "jsofar/reader";

import { available, deltasOf, OPENING } from "../test/chat/page.js";
import { fastest, report } from "./timing.js";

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

for (const workload of ["document", "records"]) {
  const text = readFileSync(new URL(`../../../benches/workloads/${workload}.json`, import.meta.url), "utf8");
  const texts = chatEvents(text).map((event) => JSON.stringify(event));
  const [objects, frames] = [texts.map((event) => JSON.parse(event)), texts.map((event) => new TextEncoder().encode(`data: ${event}\n\n`))];
  const chunks = [...OPENING, ...deltasOf(text, 5), available(JSON.parse(text))];
  const transport = withToolInputs({ sendMessages: async () => ReadableStream.from(chunks) });
  /** @param {"push" | "pushEvent"} method @param {unknown[]} items */
  const fed = (method, items) => () => {
    const reader = new Reader();
    for (const item of items) void (reader[method](item), reader.state);
    finish(reader);
  };
  const linear = {
    floor: () => texts.forEach((event) => JSON.parse(event)),
    "push(bytes) and state": fed("push", frames),
    "pushEvent and state": fed("pushEvent", objects),
    follow: () => follow(frames),
    "AI SDK, wrapped": async () => readMessage(await transport.sendMessages({})),
  };
  const quadratic = process.argv.includes("--quick") ? {} : { "AI SDK": () => readMessage(ReadableStream.from(chunks)) };
  report(workload, { ...(await fastest(linear, undefined, 15)), ...(await fastest(quadratic, undefined, 1)) });
}

/** @type {Record<string, (size: number) => unknown>} */
const shapes = {
  rows: (size) => ({ rows: Array.from({ length: size }, (_, id) => ({ id, name: `Item number ${id}`, tags: ["new"] })) }),
  keys: (size) => Object.fromEntries(Array.from({ length: size }, (_, id) => [`key ${id}`, id])),
};
for (const [name, shape] of Object.entries(shapes)) {
  const [small, large] = [2000, 20_000].map((size) => chatEvents(JSON.stringify(shape(size))));
  report(name, await fastest({ floor: () => follow(small), "follow, ten times more": () => follow(large) }, undefined, 3));
}
