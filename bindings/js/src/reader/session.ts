// Commands to one session of `wasm/src/session.rs`.

import { JsofarError } from "../errors.js";
import { stringifyExactly } from "../integers.js";
import { demandData } from "../text.js";
import { Module } from "./module.js";
import type { Command, Kind, Outcome } from "./protocol.js";

function renamed(value: unknown, rename: (key: string) => string): unknown {
  if (Array.isArray(value)) return value.map((element) => renamed(element, rename));
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [rename(key), renamed(member, rename)]));
}

const snakeCase = (key: string): string => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
const camelCase = (key: string): string => key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());

/** For the caller's own values. Half of a surrogate pair, which is the only `\ud` escape here, becomes U+FFFD. */
export const toJson = (value: unknown): string => stringifyExactly(value).replace(/\\(\\|ud[89a-f]..)/g, (escape) => (escape.length > 2 ? "\ufffd" : escape));

/** @internal */
export class Session {
  readonly module = Module.withRoom();
  readonly #handle: number;
  isFreed = false;

  constructor(kind: Kind, settings: object) {
    const { module } = this;
    let outcome: Outcome;
    const json = JSON.stringify(renamed(settings, snakeCase));
    try {
      module.write(json);
      outcome = module.exports.session_new(kind, module.takeInput());
    } catch (error) {
      throw module.trapped(error);
    }
    this.#handle = Number(module.reply(outcome));
    module.dropped?.register(this, this.#handle, this);
  }

  get isUsable(): boolean {
    return !this.isFreed && !this.module.hasTrapped;
  }

  /** Gives the reply's JSON, or nothing. A call is named by a number or by a text. */
  run(command: Command, payload: string | Uint8Array = "", call: string | number | null = null): string {
    const { module } = this;
    let outcome: Outcome;
    demandData(payload);
    if (this.isFreed) throw new JsofarError("it has been disposed of", "invalid_argument");
    if (module.hasTrapped) throw module.trapped(undefined);
    if (typeof call === "number" && call !== call >>> 0) throw new JsofarError(`${call} is no index of a call`, "invalid_argument");
    try {
      const idLength = typeof call === "string" ? module.write(call) : 0;
      module.write(payload);
      outcome = module.exports.session_run(this.#handle, command, typeof call === "number" ? call : -1, idLength, module.takeInput());
    } catch (error) {
      throw module.trapped(error);
    }
    return module.reply(outcome);
  }

  /** For a reply that holds no key of the model's. */
  record<Reply>(command: Command, payload?: string, call?: string | number): Reply | null {
    const reply = this.run(command, payload, call);
    return reply === "" ? null : (renamed(JSON.parse(reply), camelCase) as Reply | null);
  }

  /** Gives the number of changed keys, which `module` then reads. */
  tellState(): number {
    if (!this.isUsable) return 0;
    try {
      const count = this.module.exports.session_tell_state(this.#handle);
      if (count > 0) this.module.startReading();
      return count;
    } catch (error) {
      throw this.module.trapped(error);
    }
  }

  free(): void {
    if (this.isFreed) return;
    this.isFreed = true;
    this.module.dropped?.unregister(this);
    this.module.free(this.#handle);
  }
}
