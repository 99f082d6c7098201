// Between tools' results and an SDK's messages.

import { base64 } from "./streams.js";

/** An image in a tool's result. */
export class ToolImage {
  /** Takes the bytes of its file or their base64, and a media type such as `image/png`. */
  constructor(
    readonly data: Uint8Array | string,
    readonly mediaType: string,
  ) {}
}

function asText(result: unknown): string {
  if (result instanceof Error) return result.message || result.name;
  return typeof result === "string" ? result : JSON.stringify(result ?? null);
}

export function resultRecord([id, result]: readonly [string, unknown]): unknown[] {
  const items: unknown[] = Array.isArray(result) ? result : [result];
  const images = items.filter((item) => item instanceof ToolImage);
  const rest = images.length > 0 ? items.filter((item) => !(item instanceof ToolImage)) : [result];
  const encoded = images.map(({ data, mediaType }) => [typeof data === "string" ? data : base64(data), mediaType]);
  return [id, rest.map(asText).join("\n"), rest.some((item) => item instanceof Error), encoded];
}

export function messagesFrom<Message>(reply: string, wantsBytes: boolean): Message[] {
  const [messages, paths] = JSON.parse(reply) as [Message[], string[][]];
  for (const path of wantsBytes ? paths : []) decode(messages, path);
  return messages;
}

function decode(value: unknown, [key = "", ...rest]: string[]): void {
  for (const item of [value ?? []].flat() as Record<string, unknown>[]) {
    const member = item?.[key];
    if (rest.length > 0) decode(member, rest);
    else if (typeof member === "string") item[key] = Uint8Array.from(atob(member), (byte) => byte.charCodeAt(0));
  }
}
