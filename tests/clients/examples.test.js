// The examples that need no server.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { BUILD } from "./servers.js";

const recording = (name) => readFileSync(new URL(`../../examples/recordings/${name}.sse`, import.meta.url), "utf8");
const run = (name, input) => execFileSync(`${BUILD}/examples/${name}`, { input, encoding: "utf8" });

test("the terminal streams a file, and declines a path outside the project", () => {
  const [file, verdicts] = run("terminal", recording("files")).split("ready: ");
  assert.equal(file, '── src/main.rs\nfn main() {\n    println!("hi");\n}\n');
  assert.match(verdicts, /^call_1\nrefused: .*CALL_DECLINED.*outside the project/);
});

test("the dashboard draws each card once, and never a wrong style", () => {
  const lines = run("dashboard", recording("dashboard")).trim().split("\n");
  assert.deepEqual(lines.filter((line) => !line.startsWith("open")), [
    'done  stat "Orders" 1280.0',
    'done  chart BarStacked "Sales by month" [3.0, 5.0, 8.0]',
    'done  note "March was the best month."',
    "committed",
  ]);
  assert.ok(lines.some((line) => /^open {2}chart BarStacked "Sales.*░░░$/.test(line)));
  assert.ok(!lines.some((line) => /Other|Bar |unknown/.test(line)));
  assert.match(run("dashboard", recording("dashboard").slice(0, 1500)), /rolled back: /);
});

test("a client carries on through two restarts of its server", () => {
  const [first, second, last, call] = run("restart").trim().split("\n").map((line) => JSON.parse(line.slice(line.indexOf("{"))));
  assert.ok(JSON.stringify(first).length < JSON.stringify(second).length && call.document.length > second.write_document.document.length);
  assert.deepEqual(last, { write_document: call });
});

test("the checker catches both peers, and passes jsofar", () => {
  assert.match(run("take_backs"), /^jiter: on .*taken back" broke.*\npartial-json-fixer: on .*taken back" broke.*\njsofar: nothing was taken back/);
});
