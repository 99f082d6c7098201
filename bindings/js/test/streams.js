import { readFileSync } from "node:fs";

const example = (path) => readFileSync(new URL(`../../../examples/${path}`, import.meta.url));

export const PROVIDERS = JSON.parse(example("any_provider/providers.json"));
export const recording = (name) => example(`recordings/${name}.sse`);

export function chatCall(name, text, reason = "tool_calls") {
  const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
  const deltas = text.split("").map((piece) => chunk({ tool_calls: [{ index: 0, function: { arguments: piece } }] }));
  return [chunk({ tool_calls: [{ index: 0, id: "a", function: { name } }] }), ...deltas, chunk({}, reason)];
}

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}
