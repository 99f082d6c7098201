// The chunks of one call, as the AI SDK's server sends them.

export const deltasOf = (text, size, toolCallId = "a") =>
  Array.from({ length: Math.ceil(text.length / size) }, (_, at) => ({ type: "tool-input-delta", toolCallId, inputTextDelta: text.slice(at * size, (at + 1) * size) }));
export const OPENING = [{ type: "start", messageId: "m" }, { type: "start-step" }, { type: "tool-input-start", toolCallId: "a", toolName: "write" }];
export const available = (input) => ({ type: "tool-input-available", toolCallId: "a", toolName: "write", input });
