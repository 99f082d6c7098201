// One WebAssembly module, and its two buffers.

export const INPUT_UNITS = 1 << 14;

export interface Buffers {
  memory: WebAssembly.Memory;
  input(): number;
  output(): number;
}

const utf16 = new TextDecoder("utf-16le", { ignoreBOM: true });
const float = new Float64Array(1);
const floatWords = new Uint16Array(float.buffer);
const { fromCharCode } = String;

export const isHighSurrogate = (unit: number): boolean => (unit & 0xfc00) === 0xd800;

/** Undoes `scripts/as-text.js`. */
function bytesOf(text: string): Uint8Array<ArrayBuffer> {
  const [values, bytes] = [new Uint8Array(512), new Uint8Array(text.length - 256)];
  for (let value = 0; value < 256; value++) values[text.charCodeAt(value)] = value;
  for (let index = 0; index < bytes.length; index++) bytes[index] = values[text.charCodeAt(256 + index)];
  return bytes;
}

export class Module<Exports extends Buffers = Buffers> {
  readonly exports: Exports;
  /** The keys that operations name by number. */
  readonly keys: string[] = new Array<string>(256).fill("");
  /** All of the memory. It is emptied when the memory grows. */
  private words = new Uint16Array(0);
  private readonly inputAt: number;
  private at = 0;

  constructor(binary: string) {
    this.exports = new WebAssembly.Instance(new WebAssembly.Module(bytesOf(binary))).exports as unknown as Exports;
    this.inputAt = this.exports.input() >>> 1;
  }

  private memory(): Uint16Array {
    return this.words.length === 0 ? (this.words = new Uint16Array(this.exports.memory.buffer)) : this.words;
  }

  /** Writes at most `INPUT_UNITS`, and gives the last unit. */
  writeText(text: string): number {
    const words = this.memory();
    let unit = 0;
    for (let index = 0, at = this.inputAt; index < text.length; index++) words[at + index] = unit = text.charCodeAt(index);
    return unit;
  }

  writeBytes(bytes: Uint8Array): void {
    this.memory().set(bytes, this.inputAt);
  }

  startReading(): void {
    this.at = this.exports.output() >>> 1;
    this.memory();
  }

  word(): number {
    return this.words[this.at++];
  }

  number(): number {
    for (let index = 0; index < 4; index++) floatWords[index] = this.word();
    return float[0];
  }

  text(): string {
    const { words } = this;
    const length = words[this.at] + words[this.at + 1] * 0x10000;
    let at = this.at + 2;
    const end = (this.at = at + length);
    if (length > 48) return utf16.decode(words.subarray(at, end));
    let text = "";
    for (; at + 4 <= end; at += 4) text += fromCharCode(words[at], words[at + 1], words[at + 2], words[at + 3]);
    if (at + 2 <= end) text += fromCharCode(words[at++], words[at++]);
    return at < end ? text + fromCharCode(words[at]) : text;
  }
}

/** Pieces that fit the input, with no surrogate pair cut in two. */
export function* pieces<Data extends string | Uint8Array>(data: Data): Generator<Data> {
  for (let start = 0, end; start < data.length; start = end) {
    end = start + INPUT_UNITS;
    if (typeof data === "string" && end < data.length && isHighSurrogate(data.charCodeAt(end - 1))) end--;
    yield (typeof data === "string" ? data.slice(start, end) : data.subarray(start, end)) as Data;
  }
}

/** Holds the first half of a surrogate pair back until the second has come. */
export class Halves {
  held = "";

  join(delta: string): string {
    const text = this.held + delta;
    this.held = isHighSurrogate(text.charCodeAt(text.length - 1)) ? text.slice(-1) : "";
    return this.held ? text.slice(0, -1) : text;
  }

  /** What is held, when nothing can complete it any more. */
  rest(): string {
    const { held } = this;
    this.held = "";
    return held;
  }
}

export function demandData(data: unknown): asserts data is string | Uint8Array {
  const isBytes = ArrayBuffer.isView(data) && (data as Uint8Array)[Symbol.toStringTag] === "Uint8Array";
  if (typeof data !== "string" && !isBytes) throw new TypeError("expected a string or a Uint8Array");
}
