// An instance of the WebAssembly module, and its two buffers.

import compile from "#wasm";

import { JsofarError } from "../errors.js";
import type { Issue } from "../types.js";
import { type Command, INPUT_BYTES, KEY_SLOTS, type Kind, Outcome } from "./protocol.js";

/** Up to this length, copying units costs less than a call of the encoder. */
const SHORT_TEXT = 32;
const FULL_AT_BYTES = 16 << 20;
/** Half of a surrogate pair is no text. The parser refuses these escapes, even after a backslash. */
const LONE_SURROGATE = String.raw`\udc00\udc00`;

interface Exports {
  memory: WebAssembly.Memory;
  input(): number;
  output(): number;
  stage(length: number): void;
  tool_results(questionsLength: number, length: number): Outcome;
  session_new(kind: Kind, length: number): Outcome;
  session_run(handle: number, command: Command, index: number, idLength: number, length: number): Outcome;
  session_tell_state(handle: number): number;
  session_free(handle: number): void;
}

const { fromCharCode } = String;
let compiled: WebAssembly.Module | undefined;
let current: Module | undefined;

export class Module {
  readonly exports: Exports;
  /** The keys that operations name by number. */
  readonly keys: string[] = new Array<string>(KEY_SLOTS).fill("");
  /** A trap, as when memory runs out, leaves an instance in no state to go on. */
  hasTrapped = false;
  /** Frees a session that was dropped. Not every runtime has one. */
  readonly dropped = globalThis.FinalizationRegistry && new FinalizationRegistry<number>((handle) => this.free(handle));
  readonly #encoder = new TextEncoder();
  readonly #utf16 = new TextDecoder("utf-16le", { ignoreBOM: true });
  readonly #inputAt: number;
  /** Views of the memory. They are emptied when it grows. */
  #words = new Uint16Array(0);
  #input = new Uint8Array(0);
  #written = 0;
  #at = 0;

  /**
   * The instance for new work. Its memory never shrinks, and finalizers wait for the event loop, so a full
   * one is left to the sessions that it has. The garbage collector takes it along with the last of them.
   */
  static withRoom(): Module {
    if (typeof WebAssembly !== "object") {
      throw new JsofarError('jsofar/reader needs WebAssembly, which this runtime lacks. The Parser of "jsofar" works without it.', "unsupported");
    }
    if (!current || current.hasTrapped || current.exports.memory.buffer.byteLength > FULL_AT_BYTES) current = new Module((compiled ??= compile()));
    return current;
  }

  private constructor(module: WebAssembly.Module) {
    this.exports = new WebAssembly.Instance(module).exports as unknown as Exports;
    this.#inputAt = this.exports.input() >>> 0;
  }

  free(handle: number): void {
    try {
      if (!this.hasTrapped) this.exports.session_free(handle);
    } catch {
      this.hasTrapped = true;
    }
  }

  /** Answers a turn's questions, which needs no session. */
  toolResults(questions: string, results: string): string {
    let outcome: Outcome;
    try {
      const questionsLength = this.write(questions);
      this.write(results);
      outcome = this.exports.tool_results(questionsLength, this.takeInput());
    } catch (error) {
      throw this.trapped(error);
    }
    return this.reply(outcome);
  }

  trapped(cause: unknown): JsofarError {
    this.hasTrapped = true;
    return Object.assign(new JsofarError("WebAssembly has run out of memory", "out_of_memory"), { cause });
  }

  /** The text that a call has given, or nothing. A failure is thrown. */
  reply(outcome: Outcome): string {
    if (outcome === Outcome.NoReply) return "";
    this.startReading();
    const text = this.text();
    if (outcome === Outcome.Reply) return text;
    const { message, kind, issues } = JSON.parse(text) as { message: string; kind: string; issues: Issue[] };
    throw new JsofarError(message, kind, issues);
  }

  /** Adds to the input of the next call, and gives the number of bytes. */
  write(data: string | Uint8Array): number {
    this.#renewViews();
    const start = this.#written;
    if (typeof data !== "string") return this.#writeBytes(data);
    if (data.length <= SHORT_TEXT && start + data.length <= INPUT_BYTES) {
      let index = 0;
      while (index < data.length && (this.#input[start + index] = Math.min(data.charCodeAt(index), 0x80)) < 0x80) index++;
      if (index === data.length) return (this.#written += index) - start;
    } else if (start === 0 && data.length <= INPUT_BYTES) {
      const { read, written } = this.#encoder.encodeInto(data, this.#input);
      if (read === data.length && written === read) return (this.#written = written);
    }
    return this.#writeBytes(this.#encoder.encode(data.replace(/\p{Cs}/gu, LONE_SURROGATE)));
  }

  /** How much the input holds, for the call that takes it. */
  takeInput(): number {
    const written = this.#written;
    this.#written = 0;
    return written;
  }

  startReading(): void {
    this.#at = this.exports.output() >>> 1;
    this.#renewViews();
  }

  word(): number {
    return this.#words[this.#at++];
  }

  text(): string {
    const words = this.#words;
    const length = words[this.#at] + words[this.#at + 1] * 0x10000;
    let at = this.#at + 2;
    const end = (this.#at = at + length);
    if (length > 48) return this.#utf16.decode(words.subarray(at, end));
    let text = "";
    for (; at + 4 <= end; at += 4) text += fromCharCode(words[at], words[at + 1], words[at + 2], words[at + 3]);
    if (at + 2 <= end) text += fromCharCode(words[at++], words[at++]);
    return at < end ? text + fromCharCode(words[at]) : text;
  }

  #writeBytes(bytes: Uint8Array): number {
    let rest = bytes;
    while (rest.length > INPUT_BYTES - this.#written) {
      const room = INPUT_BYTES - this.#written;
      this.#input.set(rest.subarray(0, room), this.takeInput());
      this.exports.stage(INPUT_BYTES);
      this.#renewViews();
      rest = rest.subarray(room);
    }
    this.#input.set(rest, this.#written);
    this.#written += rest.length;
    return bytes.length;
  }

  #renewViews(): void {
    if (this.#input.length > 0) return;
    const { buffer } = this.exports.memory;
    this.#words = new Uint16Array(buffer);
    this.#input = new Uint8Array(buffer, this.#inputAt, INPUT_BYTES);
  }
}
