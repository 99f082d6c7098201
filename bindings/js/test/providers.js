// One call of `pay` as each provider sends it, streamed or not, with all the fields that SDKs demand.

export const sse = (events) => events.map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`);
const pieces = (text) => text.match(/.{1,4}/g);

/** Each takes the arguments' text, and whether the token limit ended the response. */
export const DIALECTS = {
  chat(text, isCut) {
    const [head, finish_reason] = [{ id: "r", created: 1, model: "m" }, isCut ? "length" : "tool_calls"];
    const call = (text) => ({ index: 0, id: "a", type: "function", function: { name: "pay", arguments: text } });
    const chunk = (delta, finish_reason = null) => ({ ...head, object: "chat.completion.chunk", choices: [{ index: 0, delta, finish_reason }] });
    const deltas = pieces(text).map((piece) => chunk({ tool_calls: [{ index: 0, function: { arguments: piece } }] }));
    return {
      events: [chunk({ role: "assistant", content: "Paying." }), chunk({ tool_calls: [call("")] }), ...deltas, chunk({}, finish_reason), "[DONE]"],
      ending: 2,
      whole: { ...head, object: "chat.completion", choices: [{ index: 0, message: { role: "assistant", content: null, tool_calls: [call(text)] }, finish_reason }] },
    };
  },
  responses(text, isCut) {
    const status = isCut ? "incomplete" : "completed";
    const item = { type: "function_call", id: "f", call_id: "a", name: "pay", arguments: text, status };
    const head = { id: "r", object: "response", created_at: 1, model: "m", output: [] };
    const whole = { ...head, status, output: [item], incomplete_details: isCut ? { reason: "max_output_tokens" } : null, usage: { input_tokens: 1, output_tokens: 1 } };
    const events = [
      { type: "response.created", response: head },
      { type: "response.output_item.added", output_index: 0, item: { ...item, arguments: "", status: "in_progress" } },
      ...pieces(text).map((delta) => ({ type: "response.function_call_arguments.delta", output_index: 0, item_id: "f", delta })),
      { type: "response.output_item.done", output_index: 0, item },
      { type: `response.${status}`, response: whole },
    ];
    return { events, ending: 2, whole };
  },
  anthropic(text, isCut) {
    const [usage, stop_reason] = [{ input_tokens: 1, output_tokens: 1 }, isCut ? "max_tokens" : "tool_use"];
    const [message, block] = [{ id: "r", type: "message", role: "assistant", model: "m", content: [], usage }, { type: "tool_use", id: "a", name: "pay", input: {} }];
    const events = [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block: block },
      ...pieces(text).map((partial_json) => ({ type: "content_block_delta", index: 0, delta: { type: "input_json_delta", partial_json } })),
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason }, usage },
      { type: "message_stop" },
    ];
    return { events, ending: 3, whole: { ...message, stop_reason, content: [{ ...block, input: repaired(text) }] } };
  },
  gemini(text, isCut) {
    const chunk = (parts, finishReason) => ({ candidates: [{ index: 0, content: { role: "model", parts }, finishReason }] });
    const args = repaired(text);
    const call = isCut ? { partialArgs: [{ jsonPath: "$.amount", numberValue: args.amount }], willContinue: true } : { args };
    const [parts, reason] = [[{ functionCall: { name: "pay", ...call } }], isCut ? "MAX_TOKENS" : "STOP"];
    return { events: [chunk(parts), chunk([{ text: "" }], reason)], ending: 1, whole: chunk(parts, reason) };
  },
};

/** As a server does that sends arguments parsed. */
const repaired = (text) => JSON.parse(text.replace(/,?}?$/, "}"));

/** A body that gives one chunk for each read. An `Error` breaks it there, and a promise holds it up. */
export function bodyOf(chunks, log = {}) {
  log.reads = 0;
  async function pull(controller) {
    const chunk = await chunks[log.reads++];
    if (chunk instanceof Error) throw chunk;
    if (chunk === undefined) controller.close();
    else controller.enqueue(typeof chunk === "string" ? new TextEncoder().encode(chunk) : chunk);
  }
  return new ReadableStream({ pull, cancel: () => void (log.isCancelled = true) }, { highWaterMark: 0 });
}
