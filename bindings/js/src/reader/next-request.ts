// Between tools' results and an SDK's messages.

import { JsofarError } from "../errors.js";
import { exactNumber, parseExactly, stringifyExactly } from "../integers.js";
import { Module } from "./module.js";
import { Command } from "./protocol.js";
import { type Session, toJson } from "./session.js";
import { base64, type Met } from "./streams.js";
import type { Turn } from "./types.js";

/** An image in a tool's result. */
export class ToolImage {
  /** Takes the bytes of its file or their base64, and a media type such as `image/png`. */
  constructor(
    readonly data: Uint8Array | string,
    readonly mediaType: string,
  ) {}
}

type NextRequest = Pick<Turn, "history" | "toolResults">;
/** An error itself would hold the reader, through its stack. */
type Failure = Pick<JsofarError, "message" | "kind">;

/** A turn's methods, as of now. @internal */
export function nextRequestOf(session: Session, met: Met): NextRequest {
  return fromTexts(historyOf(session), session.run(Command.Questions), { ...met });
}

function historyOf(session: Session): string | Failure {
  try {
    return session.run(Command.History);
  } catch (error) {
    if (error instanceof JsofarError && session.isUsable) return { message: error.message, kind: error.kind };
    throw error;
  }
}

/** No session is in scope here, so a turn that is kept holds no WebAssembly instance. */
function fromTexts(history: string | Failure, questions: string, met: Met): NextRequest {
  return {
    history() {
      if (typeof history !== "string") throw new JsofarError(history.message, history.kind);
      return messagesFrom(history, !!met.bytes);
    },
    toolResults(results) {
      const records = toJson(Array.from(results, resultRecord));
      return messagesFrom(Module.withRoom().toolResults(questions, records), !!met.objects);
    },
  };
}

function asText(result: unknown): string {
  if (result instanceof Error) return result.message || result.name;
  return typeof result === "string" ? result : stringifyExactly(result ?? null);
}

function resultRecord([id, result]: readonly [string, unknown]): unknown[] {
  const items: unknown[] = Array.isArray(result) ? result : [result];
  const images = items.filter((item) => item instanceof ToolImage);
  const rest = images.length > 0 ? items.filter((item) => !(item instanceof ToolImage)) : [result];
  const encoded = images.map(({ data, mediaType }) => [typeof data === "string" ? data : base64(data), mediaType]);
  return [id, rest.map(asText).join("\n"), rest.some((item) => item instanceof Error), encoded];
}

/** What `JSON.stringify` writes with the same digits. It throws on a `BigInt`, so the last resort is a string. */
function sendable(literal: string, raw?: (text: string) => unknown): unknown {
  const exact = exactNumber(literal);
  if (typeof exact === "number" || String(Number(exact)) === literal) return Number(exact);
  return raw?.(literal) ?? String(exact);
}

function messagesFrom<Message>(reply: string, wantsBytes: boolean): Message[] {
  const [, paths] = JSON.parse(reply) as [unknown, string[][]];
  // An SDK that takes bytes has a JSON writer of its own, which knows no raw JSON.
  const raw = paths.length === 0 ? (JSON as { rawJSON?: (text: string) => unknown }).rawJSON : undefined;
  const [messages] = parseExactly(reply, (literal) => sendable(literal, raw)) as [Message[]];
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
