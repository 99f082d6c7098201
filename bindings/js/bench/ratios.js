// Times each way to show a streaming value, as a ratio to joining the deltas and calling `JSON.parse` once.

import { JSONParser } from "@streamparser/json";
import { Parser } from "jsofar";
import { parse as river } from "jsonriver";
import { parse as partialJson } from "partial-json";

import { compare, estimated } from "./timing.js";
import { cut, WORKLOADS } from "./workloads.js";

/** @typedef {import("./timing.js").Contenders} Contenders */

/** @type {Contenders} */
const linear = {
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

const contenders = { ...linear, "partial-json": estimated(partialJson, 1), "AI SDK": estimated(async (text) => (await import("ai")).parsePartialJson(text), 1) };
await compare(WORKLOADS, cut, (deltas) => JSON.parse(deltas.join("")), contenders);
