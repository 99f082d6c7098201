// The guard as a fetch: what it passes on, and what it lets go of.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { test } from "node:test";
import { deflateSync, gzipSync } from "node:zlib";

import { guard } from "jsofar/guard";

import { bodyOf, DIALECTS, sse } from "./providers.js";

const [CHAT, OWN] = ["https://example.com/v1/chat/completions", "https://example.com/own"];
const WITH_TOOLS = { method: "POST", headers: { "content-type": "application/json" }, body: '{"tools": [{}]}' };
const [GOOD, CUT] = [sse(DIALECTS.chat('{"amount": 150}').events), sse(DIALECTS.chat('{"amount": 15', true).events)];
const [REFUSED, NEVER] = [{ name: "JsofarError", kind: "refused" }, new Promise(() => {})];
const guarded = (chunks, options, log, init) => guard(async () => new Response(bodyOf(chunks, log)), options)(CHAT, { ...WITH_TOOLS, ...init });

async function drain({ body }) {
  const chunks = [];
  const error = await (async () => { for await (const chunk of body) chunks.push(chunk); })().catch((error) => error);
  return { text: Buffer.concat(chunks).toString(), error };
}

test("however a body is cut, what has passed is delivered before the refusal", async () => {
  for (const size of [1, 7, 300, 1e6]) {
    const cut = (frames) => frames.join("").match(new RegExp(`.{1,${size}}`, "gs"));
    assert.equal(await (await guarded(cut(GOOD))).text(), GOOD.join(""));
    const { text, error } = await drain(await guarded(cut(CUT)));
    assert.deepEqual([text, error.issues[0].code], [CUT.slice(0, -2).join(""), "ARGUMENTS_NOT_JSON"]);
  }
});

test("each shape of request is read, and sent as it was", async () => {
  const bytes = () => new TextEncoder().encode(WITH_TOOLS.body);
  const bodies = [WITH_TOOLS.body, bytes(), bytes().buffer, new DataView(bytes().buffer), new Blob([bytes()]), bodyOf(["", WITH_TOOLS.body]), Readable.from([bytes()])];
  const requests = [[new Request(OWN, WITH_TOOLS)], [new Request(OWN), WITH_TOOLS], ...bodies.map((body) => [new URL(OWN), { ...WITH_TOOLS, body, duplex: "half" }])];
  requests.push([new Request(CHAT, { ...WITH_TOOLS, headers: {} })]);
  const fetch = guard(async (...request) => (assert.equal(await new Request(...request).text(), WITH_TOOLS.body), new Response("<html>")));
  for (const request of requests) await assert.rejects((await fetch(...request)).text(), REFUSED);
});

test("other traffic and errors keep their own response, and an upload is not read", async () => {
  const log = {};
  const upload = { method: "POST", body: bodyOf(['{"line": 1}\n'], log), duplex: "half" };
  for (const [path, init, status] of [["embeddings", { ...WITH_TOOLS, body: "{}" }, 200], ["models", undefined, 200], ["files", upload, 200], ["chat/completions", WITH_TOOLS, 429]]) {
    const response = new Response("any", { status });
    assert.equal(await guard(async (_, sent) => (assert.equal(sent, init), response))(`https://example.com/v1/${path}`, init), response);
    assert.ok(!response.body.locked);
  }
  assert.equal(log.reads, 0);
});

test("a real response keeps its origin, and is decoded once", async (context) => {
  const server = createServer((request, response) => {
    if (request.url === "/chat") response.writeHead(307, { location: "/chat/moved" }).end();
    else response.writeHead(201, "Made", { "content-encoding": "gzip", "x-id": "7" }).end(gzipSync(GOOD.join("")));
  }).listen(0, "127.0.0.1");
  context.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}/chat`;
  const response = await guard(fetch)(url, WITH_TOOLS);
  for (const each of [response.clone(), response]) {
    assert.deepEqual([each.status, each.statusText, each.headers.get("x-id"), each.url, each.redirected], [201, "Made", "7", `${url}/moved`, true]);
    assert.equal(await each.text(), GOOD.join(""));
  }
});

test("a body that is still compressed, or is a Node stream, is judged too", async () => {
  const compressed = (encoding, compress) => (frames) => new Response(bodyOf([...compress(frames.join(""))].map((byte) => Uint8Array.of(byte))), { headers: { "content-encoding": encoding } });
  const ofNode = (frames) => ({ ok: true, status: 200, headers: new Headers(), body: Readable.from(frames) });
  for (const respond of [compressed("gzip", gzipSync), compressed("deflate", deflateSync), ofNode]) {
    const read = async (frames) => (await guard(async () => respond(frames))(CHAT, WITH_TOOLS)).text();
    assert.equal(await read(GOOD), GOOD.join(""));
    await assert.rejects(read(CUT), REFUSED);
  }
});

test("a break is a refusal only while a call is open, and a stop never is", async () => {
  const broken = new TypeError("terminated");
  const { error } = await drain(await guarded([...GOOD.slice(0, -2), broken]));
  assert.deepEqual([error.kind, error.cause, error.issues.length > 0], ["refused", broken, true]);
  assert.equal((await drain(await guarded([GOOD[0], broken]))).error, broken);
  for (const stop of [new DOMException("", "AbortError"), new DOMException("", "TimeoutError"), new TypeError("terminated", { cause: { name: "BodyTimeoutError" } })]) {
    assert.equal((await drain(await guarded([...GOOD.slice(0, 4), stop]))).error, stop);
  }
});

test("nothing is read ahead, and leaving closes the source and rolls the state back", async () => {
  for (const how of ["cancel", "abort"]) {
    const [log, states, controller, reason] = [{}, [], new AbortController(), new Error("enough")];
    const rest = how === "cancel" ? NEVER : once(controller.signal, "abort").then(() => reason);
    const reader = (await guarded([...GOOD.slice(0, 4), rest], { onState: (state) => states.push(state) }, log, { signal: controller.signal })).body.getReader();
    for (let count = 1; count <= 4; count++) {
      await reader.read();
      await new Promise(setImmediate);
      assert.equal(log.reads, count);
    }
    const waiting = reader.read();
    if (how === "cancel") assert.deepEqual([await reader.cancel(), (await waiting).done, void (await new Promise(setImmediate)), log.isCancelled], [undefined, true, undefined, true]);
    else await (controller.abort(reason), assert.rejects(waiting, (error) => error === reason));
    assert.deepEqual(states, [{ pay: {} }, {}]);
  }
});

test("onState hears of changes, by the mapping, and its error ends the body", async () => {
  const states = [];
  const options = { onState: (state) => states.push(state), mapping: { sum: { tool_name: "pay", tool_argument: "amount" } } };
  await drain(await guarded(GOOD, options));
  await drain(await guarded(GOOD.slice(0, -2), options));
  assert.deepEqual(states, [{ sum: 150 }, { sum: 150 }, {}]);
  const log = {};
  assert.ok((await drain(await guarded(GOOD, { onState: () => assert.fail() }, log))).error instanceof assert.AssertionError && log.isCancelled);
});

test("states copy a bounded number of members for each event", async () => {
  const wide = Object.fromEntries(Array.from({ length: 3000 }, (_, key) => [`k${key}`, 1]));
  const [frames, states] = [sse(DIALECTS.chat(JSON.stringify(wide)).events), []];
  await drain(await guarded(frames, { onState: (state) => states.push(state) }));
  assert.ok(states.reduce((sum, { pay }) => sum + Object.keys(pay).length, 0) < 100 * frames.length);
  assert.deepEqual(states.at(-1), { pay: wide });
});

test("limits apply, and a wrong option is reported at once", async () => {
  await assert.rejects((await guarded(GOOD, { maxTextBytes: 5 })).text(), REFUSED);
  assert.throws(() => guard(fetch, { maxBytes: 5 }), /max_bytes/);
});

test("concurrent responses share no verdict, and need no instance of their own", async (context) => {
  const instances = context.mock.method(WebAssembly, "Instance");
  const fetch = guard(async (url) => new Response(bodyOf(url.endsWith("1") ? CUT : GOOD)));
  const outcomes = await Promise.all(Array.from({ length: 200 }, async (_, index) => drain(await fetch(`${CHAT}?${index % 2}`, WITH_TOOLS))));
  assert.ok(outcomes.every(({ error }, index) => !!error === (index % 2 === 1)));
  assert.equal(instances.mock.callCount(), 0);
});
