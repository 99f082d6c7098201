// What a reader costs over a long stream and after its end, and where it runs.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { Reader } from "jsofar/reader";
import { build } from "vite";
import { z } from "zod";

import { chatCall, collect, stalling } from "./streams.js";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const inNode = (code, ...flags) => execFileSync(process.execPath, [...flags, "--input-type=module", "-e", code], { cwd: here("."), encoding: "utf8" }).trim();
const wide = (keys) => JSON.stringify(Object.fromEntries(Array.from({ length: keys }, (_, key) => [`k${key}`, 1])));

test("follow copies a bounded number of members for each item, and ends with the final state", async () => {
  const events = chatCall("f", wide(3000));
  const states = await collect(new Reader().follow(events));
  assert.ok(states.reduce((sum, { f }) => sum + Object.keys(f).length, 0) < 50 * events.length);
  assert.deepEqual(states.at(-1), { f: JSON.parse(wide(3000)) });
  assert.deepEqual((await collect(new Reader().follow(events.slice(0, -9)))).at(-1), {});
});

test("follow shows all that has come when a stream stalls, and can be left then", async () => {
  const reader = new Reader();
  const events = chatCall("f", wide(3000).replace("}", ",")).slice(0, -1);
  for await (const { f } of reader.follow(stalling(events))) if (f.k2999) break;
  assert.deepEqual([reader.state, reader.turn.isOver], [{}, true]);
});

test("a turn has the next request, and is plain data", async () => {
  const turn = await new Reader().read(chatCall("f", "{}"));
  assert.deepEqual([...turn.history(), ...turn.toolResults([["a", 1]])].map((message) => message.role), ["assistant", "tool"]);
  assert.deepEqual(structuredClone(turn), turn);
});

test("a turn outlives its reader, and answers the calls as it shows them", async () => {
  const reader = new Reader({ tools: { f: z.object({}).refine(async () => true) } });
  for (const event of chatCall("f", "{}")) reader.pushEvent(event);
  const [pending, ready, declined] = [reader.finish(), await reader.settled(), reader.decline("a", "not now")];
  reader.dispose();
  assert.throws(() => pending.toolResults([["a", "done"]]), /validator/);
  assert.deepEqual([ready.history()[0].tool_calls[0].id, ready.toolResults([["a", "done"]])[0].content], ["a", "done"]);
  assert.throws(() => ready.toolResults([]), /needs a result/);
  for (const turn of [declined, reader.turn]) assert.match(turn.toolResults([])[0].content, /not now/);
});

test("a turn that is kept holds neither its reader nor an instance", () => {
  const code = `
    import { Reader } from "jsofar/reader";
    const memories = [];
    WebAssembly.Instance = class extends WebAssembly.Instance {
      constructor(module) { super(module); memories.push(new WeakRef(this.exports.memory)); }
    };
    const call = { id: "a", function: { name: "f", arguments: JSON.stringify({ text: "x".repeat(6e6) }) } };
    const large = { choices: [{ delta: { tool_calls: [call] }, finish_reason: "tool_calls" }] };
    const turns = [await new Reader().read([{ type: "RUN_STARTED" }]), await new Reader().read([large])];
    new Reader();
    for (let round = 0; round < 3; round++) await new Promise((resolve) => setTimeout(resolve)), gc();
    console.log(memories.map((memory) => !!memory.deref()).join(), turns[1].toolResults([["a", "done"]])[0].content);`;
  assert.equal(inNode(code, "--expose-gc"), "false,true done");
});

test("a reader that is disposed of keeps its state, and says why it does no more", async () => {
  const reader = new Reader();
  await reader.read(chatCall("f", '{"a": 1}'));
  reader[Symbol.dispose]();
  reader.dispose();
  const other = new Reader();
  assert.throws(() => reader.push("x"), /disposed/);
  assert.deepEqual([reader.state, other.state], [{ f: { a: 1 } }, {}]);
});

test("a loop that never yields does not pile readers up, even under a cap on memory", () => {
  const code = `
    import { Reader } from "jsofar/reader";
    const call = { id: "a", function: { name: "f", arguments: JSON.stringify({ text: "x".repeat(4000) }) } };
    const event = JSON.stringify({ choices: [{ delta: { tool_calls: [call] }, finish_reason: "tool_calls" }] });
    for (let count = 0; count < 25_000; count++) {
      const reader = new Reader();
      reader.pushEvent(event);
      if (reader.finish().issues.length > 0) process.exit(1);
    }
    console.log(process.resourceUsage().maxRSS / 1000);`;
  assert.ok(Number(inNode(code, "--wasm-max-mem-pages=512")) < 300);
});

test("running out of memory is one reader's error", () => {
  const code = `
    import { Reader } from "jsofar/reader";
    try { new Reader().push("x".repeat(30e6)); } catch (error) { console.log(error.kind); }
    globalThis.gc();
    await new Promise((resolve) => setTimeout(resolve, 10));
    console.log(new Reader().finish().issues[0].code);`;
  assert.equal(inNode(code, "--wasm-max-mem-pages=256", "--expose-gc"), "out_of_memory\nSTREAM_INCOMPLETE");
});

test("without WebAssembly the parser works, and the reader says what it lacks", () => {
  const code = `
    for (const name of ["WebAssembly", "TextDecoder", "TextEncoder", "FinalizationRegistry"]) delete globalThis[name];
    const [{ Parser }, { Reader }] = [await import("jsofar"), await import("jsofar/reader")];
    const parser = new Parser();
    parser.push(Uint8Array.of(34, 195, 169));
    try { new Reader(); } catch (error) { console.log(parser.value, error.message); }`;
  assert.match(inNode(code), /^é jsofar\/reader needs WebAssembly/);
});

test("the main job runs in workerd", async (context) => {
  const root = mkdtempSync(`${tmpdir()}/jsofar-`);
  context.after(() => rmSync(root, { recursive: true }));
  const output = { entryFileNames: "main.js", paths: () => "./reader.wasm" };
  const rolldownOptions = { input: here("installed/main.js"), external: [/\.wasm$/], output };
  await build({ logLevel: "error", resolve: { conditions: ["workerd"] }, build: { outDir: root, modulePreload: false, rolldownOptions } });
  copyFileSync(here("../dist/wasm/reader.wasm"), `${root}/reader.wasm`);
  writeFileSync(`${root}/worker.js`, 'import "./main.js"; export default { async test() { if (globalThis.result !== "wri é🎨" || (await globalThis.guarded()) !== "whole refused") throw new Error("wrong"); } };');
  const modules = ["worker.js", "main.js", "reader.wasm"].map((name) => `(name = "${name}", ${name.endsWith("js") ? "esModule" : "wasm"} = embed "${name}")`);
  const worker = `(modules = [${modules.join()}], compatibilityDate = "2024-09-01")`;
  writeFileSync(`${root}/config.capnp`, `using Workerd = import "/workerd/workerd.capnp"; const config :Workerd.Config = (services = [(name = "main", worker = ${worker})]);`);
  assert.deepEqual(await once(spawn(here("../node_modules/.bin/workerd"), ["test", `${root}/config.capnp`], { stdio: "inherit" }), "exit"), [0, null]);
});
