// Commands to one reader or predictor of `wasm/src/session.rs`.

import { JsofarError } from "../errors.js";
import { type Buffers, demandData, Module, pieces } from "../module.js";
import type { Issue } from "../types.js";
import binary from "../wasm/reader.js";

interface Exports extends Buffers {
  stage(length: number, isBytes: boolean): void;
  session_new(isReader: boolean): number;
  session_run(handle: number): number;
  session_tell_state(handle: number): number;
  session_free(handle: number): void;
}

let shared: Module<Exports> | undefined;
const dropped = new FinalizationRegistry<number>((handle) => shared?.exports.session_free(handle));

function renamed(value: unknown, rename: (key: string) => string): unknown {
  if (Array.isArray(value)) return value.map((element) => renamed(element, rename));
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [rename(key), renamed(member, rename)]));
}

const snakeCase = (key: string): string => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
const camelCase = (key: string): string => key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());

/** For the caller's own values. Half of a surrogate pair, which is the only `\ud` escape here, becomes U+FFFD. */
export const toJson = (value: unknown): string => JSON.stringify(value).replace(/\\(\\|ud[89a-f]..)/g, (escape) => (escape.length > 2 ? "\ufffd" : escape));

export class Session {
  readonly module = (shared ??= new Module<Exports>(binary));
  private readonly handle: number;

  constructor(isReader: boolean, settings: object) {
    this.stage(JSON.stringify(renamed(settings, snakeCase)));
    this.handle = Number(this.reply(this.module.exports.session_new(isReader)));
    dropped.register(this, this.handle);
  }

  /** Gives the reply's JSON, or nothing. A call is named by a number or by a text. */
  run(command: string, payload: string | Uint8Array = "", call: string | number | null = null): string {
    demandData(payload);
    this.stage(`${JSON.stringify([command, typeof call === "number" ? call : null, typeof call === "string" ? call : ""])}\n`);
    this.stage(payload);
    return this.reply(this.module.exports.session_run(this.handle));
  }

  /** For a reply that holds no key of the model's. */
  record<Reply>(command: string, payload?: string, call?: string | number): Reply | null {
    return renamed(JSON.parse(this.run(command, payload, call) || "null"), camelCase) as Reply | null;
  }

  /** Gives the number of changed keys, which `module` then reads. */
  tellState(): number {
    const count = this.module.exports.session_tell_state(this.handle);
    this.module.startReading();
    return count;
  }

  private stage(data: string | Uint8Array): void {
    for (const piece of pieces(data)) {
      if (typeof piece === "string") this.module.writeText(piece);
      else this.module.writeBytes(piece);
      this.module.exports.stage(piece.length, typeof piece !== "string");
    }
  }

  private reply(isOk: number): string {
    this.module.startReading();
    const text = this.module.text();
    if (isOk) return text;
    const { message, kind, issues } = JSON.parse(text) as { message: string; kind: string; issues: Issue[] };
    throw new JsofarError(message, kind, issues);
  }
}
