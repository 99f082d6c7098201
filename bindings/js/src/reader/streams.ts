// The many shapes of a stream and of its items.

import { isUnsafe, parsedLiteral } from "../integers.js";
import type { Stream } from "./types.js";

interface Item {
  done?: boolean;
  value?: unknown;
}

interface Items {
  next(): Promise<Item>;
  return?(value?: unknown): unknown;
}

/** A Node stream has the first of these, and the SDKs' streams have one of the others. */
interface Abortable {
  destroy?(): unknown;
  abort?(): unknown;
  controller?: { abort?(): unknown };
}

/** The items of any stream, which can be closed even while it is silent or has not come yet. */
export class Feed {
  /** The response whose body this is, if any. */
  response: Response | undefined;
  readonly #opened: Promise<Items>;
  #items: Items | undefined;
  #source: Abortable | undefined;
  #closed: Promise<unknown> | undefined;

  constructor(stream: Stream) {
    this.#opened = Promise.resolve(stream).then((arrived) => (this.#items = this.#open(arrived)));
    // `next` reports a failure, unless the feed is closed first.
    this.#opened.catch(() => {});
  }

  next(): Promise<Item> {
    return this.#items ? Promise.resolve(this.#items.next()) : this.#opened.then((items) => items.next());
  }

  /** A stream that has given its last item needs no abort. */
  noteTheEnd(): void {
    this.#source = undefined;
  }

  /** Lets the stream go. How that goes is no news of the response, so this never rejects. */
  close(): Promise<unknown> {
    return (this.#closed ??= this.#release().catch(() => {}));
  }

  #open(stream: Awaited<Stream>): Items {
    const source = "ok" in stream ? ((this.response = stream).body ?? []) : stream;
    if ("getReader" in source) {
      // Safari cannot iterate a stream.
      const reader = source.getReader();
      return { next: () => reader.read(), return: () => void reader.cancel().catch(() => {}) };
    }
    this.#source = source as Abortable;
    return Symbol.asyncIterator in source ? source[Symbol.asyncIterator]() : awaited(source);
  }

  /** A generator that waits for an item hears `return` only after that item, so its source is aborted too. */
  async #release(): Promise<unknown> {
    const items = this.#items ?? (await this.#opened);
    const source = this.#source;
    const abort = async (): Promise<unknown> => (source?.destroy ? source.destroy() : source?.abort ? source.abort() : source?.controller?.abort?.());
    return Promise.allSettled([abort(), (async () => items.return?.())()]);
  }
}

async function* awaited(items: Iterable<unknown>): AsyncGenerator<unknown> {
  yield* items;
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

/** Where SDKs keep an error's status, code and type. What those mean is for the core to say. */
function kindOf(thrown: unknown): Record<string, unknown> {
  // The AI SDK wraps the error of its last attempt, and Anthropic's keeps the whole event.
  const error = Object(Object(thrown).lastError ?? thrown);
  const kind = {
    status: error.statusCode ?? error.status ?? error.status_code ?? error.$metadata?.httpStatusCode ?? error.response?.status,
    code: error.code,
    type: error.error?.error?.type ?? error.type,
  };
  return Object.fromEntries(Object.entries(kind).filter(([, sign]) => typeof sign === "string" || typeof sign === "number"));
}

export const signsOf = (error: unknown): string => [...Object.values(kindOf(error)), isError(Object(error)) ? (error as Error).name : ""].join(" ");

/** What stands for an object in JSON. An AWS SDK's event holds bytes, and an error may hold a whole request. */
function plain(value: object, met: Met): unknown {
  if (value instanceof Uint8Array) return ((met.bytes = true), base64(value));
  if (isError(value)) return { name: value.name, message: value.message, ...kindOf(value) };
  return "toJSON" in value && typeof value.toJSON === "function" ? value.toJSON() : value;
}

/** Deeper than any ordinary event, and soon reached in a cycle. */
const DEEPEST_PLAIN = 16;

/** Whether `JSON.stringify` writes it as we would. */
function isPlain(value: unknown, depth: number): boolean {
  if (typeof value === "number") return !isUnsafe(value);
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

const isRawJson = (JSON as { isRawJSON?: (value: unknown) => boolean }).isRawJSON;

function carefully(event: unknown, met: Met): string {
  const entered = new Set<object>();
  let cycles = 0;

  function write(value: unknown): string | undefined {
    if (typeof value !== "object" || value === null || isRawJson?.(value)) return parsedLiteral(value) ?? JSON.stringify(value);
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
