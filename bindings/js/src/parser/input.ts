// Feeds the machine whole characters, from strings or bytes that may be cut anywhere, up to the limit on size.

import { Halves } from "../text.js";
import { type Machine, State } from "./machine.js";

/** Well within the number of arguments that a call may have. */
const LONGEST_RUN = 4096;

export class Input {
  /** All the text so far. */
  text = "";
  readonly #machine: Machine;
  readonly #maxBytes: number;
  readonly #halves = new Halves();
  /** The bits of a character whose last bytes have not come, their number, and the lowest that it may be. */
  #bits = 0;
  #bytesLeft = 0;
  #lowest = 0;

  constructor(machine: Machine, maxBytes: number) {
    this.#machine = machine;
    this.#maxBytes = maxBytes;
  }

  get holdsAHalf(): boolean {
    return this.#halves.held !== "";
  }

  pushString(delta: string): void {
    if (this.#bytesLeft > 0 && delta !== "") this.#failUtf8();
    this.#pushText(this.#halves.join(delta));
  }

  pushBytes(bytes: Uint8Array): void {
    this.endString();
    const end = Math.min(bytes.length, this.#room());
    for (let at = 0; at < end; ) {
      const start = at;
      while (this.#bytesLeft === 0 && at < end && at - start < LONGEST_RUN && bytes[at] < 0x80) at++;
      if (at > start) this.#run(String.fromCharCode.apply(null, bytes.subarray(start, at) as unknown as number[]));
      else this.#pushPartOfCharacter(bytes[at++]);
    }
    if (end < bytes.length) this.#failSize();
  }

  /** Nothing can complete half of a pair any more. */
  endString(): void {
    this.#pushText(this.#halves.rest());
  }

  #room(): number {
    return this.#maxBytes - this.#machine.offset - this.#machine.extraBytes;
  }

  #pushText(text: string): void {
    let room = this.#room();
    let end = text.length;
    // A unit takes three bytes at most.
    if (3 * end > room) {
      for (end = 0; end < text.length; ) {
        const point = text.codePointAt(end) as number;
        room -= point < 0x80 ? 1 : point < 0x800 ? 2 : point <= 0xffff ? 3 : 4;
        if (room < 0) break;
        end += point > 0xffff ? 2 : 1;
      }
    }
    this.#run(end < text.length ? text.slice(0, end) : text);
    if (end < text.length) this.#failSize();
  }

  #run(text: string): void {
    this.text += text;
    this.#machine.run(text);
  }

  #pushPartOfCharacter(byte: number): void {
    const machine = this.#machine;
    // Only a string takes text that is not ASCII, and the machine refuses all of it alike.
    if (machine.state !== State.String) machine.run("\ufffd");
    const isFirst = this.#bytesLeft === 0;
    const left = (this.#bytesLeft = isFirst ? Math.clz32(~(byte << 24)) - 1 : this.#bytesLeft - 1);
    const bits = (this.#bits = isFirst ? byte & (0x3f >> left) : (this.#bits << 6) | (byte & 0x3f));
    if (isFirst) this.#lowest = [Infinity, 0x80, 0x800, 0x10000][left] ?? Infinity;
    const [least, most] = [bits << (6 * left), ((bits + 1) << (6 * left)) - 1];
    if ((!isFirst && byte >> 6 !== 2) || most < this.#lowest || least > 0x10ffff || (least >= 0xd800 && most <= 0xdfff)) this.#failUtf8();
    machine.offset++;
    if (left > 0) return;
    const character = String.fromCodePoint(bits);
    machine.text += character;
    this.text += character;
  }

  #failUtf8(): never {
    return this.#machine.fail("invalid_utf8", "invalid UTF-8");
  }

  #failSize(): never {
    return this.#machine.fail("size_limit", `the text is over the limit of ${this.#maxBytes} bytes (max_text_bytes)`);
  }
}
