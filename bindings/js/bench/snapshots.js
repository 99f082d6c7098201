// Times a value that never changes for each frame, as a ratio to joining the deltas and calling `JSON.parse` once.

import { Parser } from "jsofar";
import { parse as river } from "jsonriver";
import { parse as partialJson } from "partial-json";

import { compare, estimated } from "./timing.js";
import { piecesOf, textOf } from "./workloads.js";

const DELTAS_PER_FRAME = 20;
const COPIES = { "100 KB": 1, "1 MB": 10 };

/** @param {keyof typeof COPIES} size @returns {string[]} */
function recordsOf(size) {
  const text = textOf("records");
  const [start, end] = [text.indexOf("[") + 1, text.lastIndexOf("]")];
  return piecesOf(text.slice(0, start) + Array(COPIES[size]).fill(text.slice(start, end)).join(", ") + text.slice(end), 8);
}

/** The least that keeps jsonriver's value from changing: only a container's last child can still grow. @param {any} value @returns {unknown} */
function copyOfOpen(value) {
  if (typeof value !== "object" || value === null) return value;
  const [copy, last] = Array.isArray(value) ? [value.slice(), value.length - 1] : [{ ...value }, Object.keys(value).at(-1)];
  if (last in copy) copy[last] = copyOfOpen(copy[last]);
  return copy;
}

await compare(Object.keys(COPIES), recordsOf, (deltas) => JSON.parse(deltas.join("")), {
  "snapshot()"(deltas) {
    const parser = new Parser();
    let [shown, count] = [undefined, 0];
    for (const delta of deltas) {
      parser.push(delta);
      if (++count % DELTAS_PER_FRAME === 0) shown = parser.snapshot();
    }
    return [shown, parser.finish()];
  },
  async "jsonriver and a copy"(deltas) {
    let shown, value;
    async function* source() {
      for (const [index, delta] of deltas.entries()) {
        yield delta;
        if ((index + 1) % DELTAS_PER_FRAME === 0) shown = copyOfOpen(value);
      }
    }
    for await (value of river(source()));
    return shown;
  },
  "partial-json": estimated(partialJson, DELTAS_PER_FRAME),
});
