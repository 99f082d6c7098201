// Pushes many deltas in each frame, and counts what React draws.

import { Parser } from "jsofar";
import { useSoFar } from "jsofar/react";
import { createElement, memo } from "react";
import { createRoot, hydrateRoot } from "react-dom/client";

const counts = { frames: 0, pushes: 0, lists: 0, firstRow: 0 };
const parser = new Parser();
parser.push('[{"name": "first"}, {"name": "');

const Row = memo(({ row }) => {
  if (row.name === "first") counts.firstRow++;
  return createElement("li", null, row.name);
});

function List() {
  counts.lists++;
  return useSoFar(parser).value.map((row, key) => createElement(Row, { key, row }));
}

const Count = () => createElement("b", null, useSoFar(parser).value?.length ?? "nothing");
hydrateRoot(document.getElementById("hydrated"), createElement(Count));
createRoot(document.getElementById("root")).render(createElement(List));
const countFrames = () => requestAnimationFrame(() => countFrames(counts.frames++));
countFrames();
for (; counts.frames < 10 || counts.pushes < 200; counts.pushes++) {
  parser.push("x");
  await new Promise((resolve) => globalThis.scheduler.postTask(resolve, { priority: "background" }));
}
parser.push('."}]');
globalThis.counts = counts;
