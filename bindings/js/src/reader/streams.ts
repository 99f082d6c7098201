// The many shapes of a stream and of its items.

import type { Stream } from "./types.js";

export async function* itemsOf(stream: Awaited<Stream>, cancelled: AbortSignal): AsyncGenerator<unknown> {
  const source = "ok" in stream ? (stream.body ?? []) : stream;
  if (!("getReader" in source)) return yield* source;
  // Safari cannot iterate a stream.
  const reader = source.getReader();
  const stop = (): void => void reader.cancel().catch(() => {});
  cancelled.addEventListener("abort", stop);
  try {
    for (let read = await reader.read(); !read.done; read = await reader.read()) yield read.value;
  } finally {
    stop();
  }
}

function base64(bytes: Uint8Array): string {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

/** An AWS SDK's event holds bytes, which the core takes in base64. */
export function payloadOf(event: unknown): string {
  if (typeof event === "string") return event;
  return JSON.stringify(event, function (this: Record<string, unknown>, key: string, value: unknown) {
    const original = this[key];
    return original instanceof Uint8Array ? base64(original) : value;
  });
}
