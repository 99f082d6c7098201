// Times each way to show a streaming value, as a ratio to joining the deltas and calling `JSON.parse` once.

import { readFileSync } from "node:fs";

import { parsePartialJson } from "ai";
import { Parser } from "jsofar";
import { parse as river } from "jsonriver";
import { parse as partialJson } from "partial-json";

/** Seeded pieces of 1 to 8 UTF-16 units. @param {string} text @returns {string[]} */
function cut(text) {
  const pieces = [];
  for (let at = 0, seed = 1; at < text.length; ) {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    pieces.push(text.slice(at, (at += 1 + (seed >>> 29))));
  }
  return pieces;
}

/** @typedef {Record<string, (deltas: string[]) => unknown>} Contenders */

/** @type {Contenders} */
const linear = {
  floor: (deltas) => JSON.parse(deltas.join("")),
  value(deltas) {
    const parser = new Parser();
    let shown;
    for (const delta of deltas) {
      parser.push(delta);
      shown = parser.value;
    }
    return shown;
  },
  "snapshot()"(deltas) {
    const parser = new Parser();
    let shown;
    for (const delta of deltas) {
      parser.push(delta);
      shown = parser.snapshot();
    }
    return shown;
  },
  "one push and finish()"(deltas) {
    const parser = new Parser();
    parser.push(deltas.join(""));
    return parser.finish();
  },
  async jsonriver(deltas) {
    let shown;
    for await (shown of river((async function* () { yield* deltas; })()));
    return shown;
  },
};

/** @param {(text: string) => unknown} parse */
const parseAgain = (parse) => async (/** @type {string[]} */ deltas) => {
  let text = "";
  for (const delta of deltas) await parse((text += delta));
};

/** @type {Contenders} */
const quadratic = { "partial-json": parseAgain(partialJson), "AI SDK": parseAgain(parsePartialJson) };

/** Each one's best time, from rounds in which they take turns. @param {Contenders} contenders @param {string[]} deltas @param {number} rounds */
async function fastest(contenders, deltas, rounds) {
  const best = Object.fromEntries(Object.keys(contenders).map((name) => [name, Infinity]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, run] of Object.entries(contenders)) {
      const start = performance.now();
      await run(deltas);
      best[name] = Math.min(best[name], performance.now() - start);
    }
    // Parsers that were never finished are freed between tasks.
    await new Promise(setImmediate);
  }
  return best;
}

for (const workload of ["document", "records"]) {
  const deltas = cut(readFileSync(new URL(`../../../benches/workloads/${workload}.json`, import.meta.url), "utf8"));
  const times = { ...(await fastest(linear, deltas, 150)), ...(process.argv.includes("--quick") ? {} : await fastest(quadratic, deltas, 1)) };
  for (const [name, time] of Object.entries(times)) {
    console.log(workload.padEnd(9), name.padEnd(22), `${time.toFixed(2).padStart(10)} ms`, (time / times.floor).toFixed(2).padStart(10));
  }
}
