// The many shapes of a stream and of its items.

import type { Stream } from "./types.js";

export interface Items {
  next(): Promise<{ done?: boolean; value?: unknown }>;
  return?(value?: unknown): unknown;
}

export function itemsOf(stream: Awaited<Stream>): Items {
  const source = "ok" in stream ? (stream.body ?? []) : stream;
  if ("getReader" in source) {
    // Safari cannot iterate a stream.
    const reader = source.getReader();
    return { next: () => reader.read(), return: () => void reader.cancel().catch(() => {}) };
  }
  return Symbol.asyncIterator in source ? source[Symbol.asyncIterator]() : awaited(source);
}

async function* awaited(items: Iterable<unknown>): AsyncGenerator<unknown> {
  yield* items;
}

/** Lets a stream go. How that goes is no news of the response. */
export async function release(items: Items | undefined): Promise<void> {
  try {
    await items?.return?.();
  } catch {
    // It has failed already, or is of no more use.
  }
}

export function base64(bytes: Uint8Array): string {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

/** What events have come as. An SDK that gives bytes wants bytes back. */
export interface Met {
  objects?: true;
  bytes?: true;
}

/** The tag tells an error of another realm. */
const isError = (value: object): value is Error => value instanceof Error || Object.prototype.toString.call(value) === "[object Error]";

/** What stands for an object in JSON. An AWS SDK's event holds bytes, and an error may hold a whole request. */
function plain(value: object, met: Met): unknown {
  if (value instanceof Uint8Array) return ((met.bytes = true), base64(value));
  if (isError(value)) return { name: value.name, message: value.message };
  return "toJSON" in value && typeof value.toJSON === "function" ? value.toJSON() : value;
}

/** Deeper than any ordinary event, and soon reached in a cycle. */
const DEEPEST_PLAIN = 16;

/** Whether `JSON.stringify` writes it as we would. */
function isPlain(value: unknown, depth: number): boolean {
  return typeof value === "object" && value !== null ? depth <= DEEPEST_PLAIN && holdsOnlyPlain(value, depth + 1) : typeof value !== "bigint";
}

function holdsOnlyPlain(value: object, depth: number): boolean {
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) if (!isPlain(value[index], depth)) return false;
    return true;
  }
  if (value.constructor !== Object) return false;
  for (const key in value) if (!isPlain((value as Record<string, unknown>)[key], depth)) return false;
  return true;
}

/** As `JSON.stringify`, for an event that may hold any value of a tool's. What cannot be written is `null`. */
export function payloadOf(event: unknown, met: Met): string {
  if (typeof event === "string") return event;
  met.objects = true;
  try {
    if (isPlain(event, 0)) return JSON.stringify(event) ?? "";
  } catch {
    // A getter has thrown, which costs only its own object below.
  }
  return carefully(event, met);
}

function carefully(event: unknown, met: Met): string {
  const entered = new Set<object>();
  let cycles = 0;

  function write(value: unknown): string | undefined {
    if (typeof value === "bigint") return String(value);
    if (typeof value !== "object" || value === null) return JSON.stringify(value);
    if (entered.has(value)) return (cycles++, "null");
    const before = cycles;
    entered.add(value);
    try {
      return writeMembers(plain(value, met));
    } catch {
      return "null";
    } finally {
      // What leads into a cycle is written only once, since the paths through one can be countless.
      if (cycles === before) entered.delete(value);
    }
  }

  function writeMembers(value: unknown): string | undefined {
    if (typeof value !== "object" || value === null) return write(value);
    if (Array.isArray(value)) return `[${Array.from(value, (element) => write(element) ?? "null").join()}]`;
    const members = Object.entries(value).map(([key, member]) => [key, write(member)]);
    return `{${members.filter(([, text]) => text !== undefined).map(([key, text]) => `${JSON.stringify(key)}:${text}`).join()}}`;
  }

  return write(event) ?? "";
}
