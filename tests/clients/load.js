// Holds 500 AG-UI runs open at once through the gateway, on loopback, and checks each final state and
// the gateway's peak memory. It reads /proc, so it needs Linux.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { callDelta, gateway, upstream } from "./servers.js";

const STREAMS = 500;
const LIMIT_MB = 200;

/** @param {string} run */
const argumentsOf = (run) => ({ run, text: `${run} "é"\n`.repeat(200), steps: Array.from({ length: 20 }, (_, n) => ({ n, run })) });

let waiting = 0;
let release = () => {};
const allOpen = new Promise((resolve) => (release = () => resolve(undefined)));
const standIn = await upstream(async function* (request) {
  const text = JSON.stringify(argumentsOf(request.messages[0].content));
  yield callDelta("", "write");
  for (let at = 0; at < text.length; at += 32) {
    yield callDelta(text.slice(at, at + 32));
    if (at % 640 === 0) await sleep(20);
  }
  // No stream ends until all hold their whole arguments.
  if (++waiting === STREAMS) release();
  await allOpen;
});
const served = await gateway(["--upstream", standIn.url, "--model", "stand-in"]);

/** @param {string} runId */
async function run(runId) {
  const tools = [{ name: "write", parameters: { properties: { text: { type: "string" } }, required: ["run"] } }];
  const body = JSON.stringify({ threadId: "t", runId, tools, messages: [{ role: "user", content: runId }] });
  const response = await fetch(`${served.url}/agui`, { method: "POST", body, signal: AbortSignal.timeout(180_000) });
  const events = (await response.text()).trim().split("\n\n").map((frame) => JSON.parse(frame.slice("data: ".length)));
  const state = {};
  for (const { path, value } of events.flatMap((event) => (event.type === "STATE_DELTA" ? event.delta : []))) {
    const keys = path.split("/").slice(1);
    const last = keys.pop();
    keys.reduce((/** @type {any} */ parent, /** @type {string} */ key) => parent[key], state)[last] = value;
  }
  assert.deepEqual([state, events.at(-1).type], [{ write: argumentsOf(runId) }, "RUN_FINISHED"]);
}

try {
  await Promise.all(Array.from({ length: STREAMS }, (_, n) => run(`run-${n}`)));
  const peakMb = (Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${served.child.pid}/status`, "utf8"))?.[1]) * 1024) / 1e6;
  console.log(`${STREAMS} concurrent streams, every final state right, peak memory ${peakMb.toFixed(0)} MB`);
  assert.ok(peakMb < LIMIT_MB);
} finally {
  served.child.kill("SIGKILL");
  standIn.server.closeAllConnections();
  standIn.server.close();
}
