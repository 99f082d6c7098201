// The manual's code is type-checked and run.

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import ts from "typescript";

import { recording } from "./streams.js";

const docs = readdirSync(new URL("../../../docs", import.meta.url), { recursive: true }).filter((name) => name.endsWith(".md"));
const PAGES = ["README.md", ...docs.sort().map((name) => `docs/${name}`), "bindings/js/README.md"];
const folder = fileURLToPath(new URL("extracted/", import.meta.url));

test("the manual's code", async (context) => {
  process.chdir(fileURLToPath(new URL("../../..", import.meta.url)));
  mkdirSync(folder, { recursive: true });
  context.after(() => rmSync(folder, { recursive: true }));
  const blocks = PAGES.flatMap((page) => [...readFileSync(page, "utf8").matchAll(/^```tsx?\n(.*?)^```/gms)]);
  const files = blocks.map(([, code], index) => (writeFileSync(`${folder}${index}.tsx`, code.replace('"ai"', '"ai7"')), `${folder}${index}.tsx`));
  const options = { strict: true, skipLibCheck: true, module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ES2022, jsx: ts.JsxEmit.ReactJSX };
  const program = ts.createProgram(files, { ...options, types: ["node"], typeRoots: ["bindings/js/node_modules/@types"] });
  assert.deepEqual(ts.getPreEmitDiagnostics(program).map(({ messageText }) => messageText), []);
  program.emit();

  context.mock.method(globalThis, "fetch", async () => new Response(recording("document")));
  const log = context.mock.method(console, "log", () => {});
  for (const file of files) await import(file.replace(/tsx$/, "js"));
  const printed = JSON.stringify(log.mock.calls.map((call) => call.arguments), (_, value) => (typeof value === "bigint" ? `${value}n` : value));
  assert.ok(printed.includes('["skeleton","March') && printed.includes("9007199254740993n"));
});
