import { readFileSync } from "node:fs";

const example = (path) => readFileSync(new URL(`../../../examples/${path}`, import.meta.url));

export const PROVIDERS = JSON.parse(example("any_provider/providers.json"));
export const recording = (name) => example(`recordings/${name}.sse`);

export function chatCall(name, text, reason = "tool_calls") {
  const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
  const deltas = text.split("").map((piece) => chunk({ tool_calls: [{ index: 0, function: { arguments: piece } }] }));
  return [chunk({ tool_calls: [{ index: 0, id: "a", function: { name } }] }), ...deltas, chunk({}, reason)];
}

/** OpenAI's Responses, whose events are numbered and whose calls each have an end of their own. */
export function responsesCall(name, text, finalText = text) {
  const item = { type: "function_call", id: "f", call_id: "a", name, arguments: text };
  const events = [
    { type: "response.created", response: { id: "r", output: [] } },
    { type: "response.output_item.added", output_index: 0, item: { ...item, arguments: "" } },
    ...text.split("").map((delta) => ({ type: "response.function_call_arguments.delta", output_index: 0, item_id: "f", delta })),
    { type: "response.output_item.done", output_index: 0, item },
    { type: "response.completed", response: { id: "r", status: "completed", output: [{ ...item, arguments: finalText }] } },
  ];
  return events.map((event, sequence_number) => ({ ...event, sequence_number }));
}

export async function* stalling(items) {
  yield* items;
  await new Promise(() => {});
}

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}
