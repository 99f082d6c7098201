// Times each way to show a streaming value, as a ratio to joining the deltas and calling `JSON.parse` once.

import { readFileSync } from "node:fs";

import { JSONParser } from "@streamparser/json";
import { parsePartialJson } from "ai";
import { Parser } from "jsofar";
import { parse as river } from "jsonriver";
import { parse as partialJson } from "partial-json";

import { fastest, report } from "./timing.js";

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
    return [shown, parser.finish()];
  },
  "snapshot()"(deltas) {
    const parser = new Parser();
    let shown;
    for (const delta of deltas) {
      parser.push(delta);
      shown = parser.snapshot();
    }
    return [shown, parser.finish()];
  },
  "one push and finish()"(deltas) {
    const parser = new Parser();
    parser.push(deltas.join(""));
    return parser.finish();
  },
  "@streamparser/json"(deltas) {
    const parser = new JSONParser({ emitPartialTokens: true, emitPartialValues: true });
    let shown;
    parser.onValue = ({ value }) => (shown = value);
    for (const delta of deltas) parser.write(delta);
    return shown;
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

for (const workload of ["document", "records"]) {
  const deltas = cut(readFileSync(new URL(`../../../benches/workloads/${workload}.json`, import.meta.url), "utf8"));
  const times = { ...(await fastest(linear, deltas, 150)), ...(process.argv.includes("--quick") ? {} : await fastest(quadratic, deltas, 1)) };
  report(workload, times);
}
