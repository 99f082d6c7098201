// What the guard adds to the CPU time in which OpenAI's SDK reads a stream, and what it keeps meanwhile.

import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";

import { guard } from "jsofar/guard";
import { Reader } from "jsofar/reader";
import OpenAI from "openai";

const ROUNDS = 9;
const HEAD = { id: "chatcmpl-0123456789abcdefghijklmnopqrs", object: "chat.completion.chunk", created: 1798000000, model: "gpt-4.1-mini" };
const REQUEST = { model: "m", messages: [], tools: [{ type: "function", function: { name: "f" } }], stream: true };
const text = readFileSync(new URL("../../../benches/workloads/records.json", import.meta.url), "utf8");
/** @param {object} delta @param {string | null} reason */
const event = (delta, reason = null) => JSON.stringify({ ...HEAD, choices: [{ index: 0, delta, logprobs: null, finish_reason: reason }] });
const frames = [
  event({ role: "assistant", tool_calls: [{ index: 0, id: "a", type: "function", function: { name: "f", arguments: "" } }] }),
  ...text.match(/.{1,5}/gsu).map((piece) => event({ tool_calls: [{ index: 0, function: { arguments: piece } }] })),
  event({}, "tool_calls"),
  "[DONE]",
].map((data) => new TextEncoder().encode(`data: ${data}\n\n`));

/** Gives one event for each read, at no cost of its own. @param {(at: number) => void} [onRead] */
const fromMemory = (onRead) => async () => {
  let at = 0;
  const pull = (controller) => (onRead?.(at), at < frames.length ? controller.enqueue(frames[at++]) : controller.close());
  return new Response(new ReadableStream({ pull }, { highWaterMark: 0 }), { headers: { "content-type": "text/event-stream" } });
};

/** Writes each event by itself, in a process whose time is not counted. */
function serve() {
  const server = createServer(async (request, response) => {
    request.resume();
    for (const frame of frames) await new Promise((resolve) => response.write(frame, resolve));
    response.end();
  });
  server.listen(0, "127.0.0.1", () => process.send(server.address().port));
  process.on("disconnect", process.exit);
}

/** @param {string} title @param {typeof fetch} send @param {string} baseURL @param {(client: OpenAI) => Promise<AsyncIterable<unknown>>} start */
async function compare(title, send, baseURL, start) {
  const clients = [send, guard(send), guard(send, { onState() {} })].map((fetch) => new OpenAI({ apiKey: "none", baseURL, fetch }));
  const times = clients.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, client] of clients.entries()) {
      const before = process.cpuUsage();
      for await (const chunk of await start(client)) void chunk;
      const { user, system } = process.cpuUsage(before);
      times[index].push((user + system) / frames.length);
    }
  }
  const [alone, guarded, shown] = times.map((all) => all.sort((a, b) => a - b)[ROUNDS >> 1]);
  console.log(`${title}: ${alone.toFixed(1)} µs an event alone, ${(guarded / alone).toFixed(2)} times that guarded, ${(shown / alone).toFixed(2)} with onState`);
}

/** What each of many readings keeps just before its last events, on the heap and in WebAssembly. @param {string} kind */
async function keep(kind) {
  const used = () => (globalThis.gc(), globalThis.gc(), process.memoryUsage().heapUsed + process.memoryUsage().external);
  const open = frames.length - 2;
  const start = {
    async guard() {
      const reader = (await guard(fromMemory())("/chat/completions", { method: "POST", body: JSON.stringify(REQUEST) })).body.getReader();
      for (let left = open - 1; left > 0; left--) await reader.read();
      return reader;
    },
    Reader() {
      const reader = new Reader();
      for (const frame of frames.slice(0, open - 1)) reader.push(frame);
      return reader;
    },
  }[kind];
  const kept = [await start()];
  const before = used();
  while (kept.length <= 16) kept.push(await start());
  console.log(`${kind} keeps ${((used() - before) / (kept.length - 1) / text.length).toFixed(1)} times the arguments`);
}

const self = fileURLToPath(import.meta.url);
if (process.argv[2] === "serve") serve();
else if (process.argv[2]) await keep(process.argv[2]);
else {
  const server = fork(self, ["serve"]);
  const address = `http://127.0.0.1:${(await once(server, "message"))[0]}`;
  const create = (client) => client.chat.completions.create(REQUEST);
  await compare("from memory", fromMemory(), address, create);
  await compare("over loopback", fetch, address, create);
  server.disconnect();
  for (const kind of ["guard", "Reader"]) await once(fork(self, [kind]), "exit");
}
