// Strings and bytes, as callers give them.

export const isHighSurrogate = (unit: number): boolean => (unit & 0xfc00) === 0xd800;

/** Holds the first half of a surrogate pair back until the second has come. */
export class Halves {
  held = "";

  join(delta: string): string {
    const text = this.held === "" ? delta : this.held + delta;
    this.held = text !== "" && isHighSurrogate(text.charCodeAt(text.length - 1)) ? text.slice(-1) : "";
    return this.held === "" ? text : text.slice(0, -1);
  }

  /** What is held, when nothing can complete it any more. */
  rest(): string {
    const { held } = this;
    this.held = "";
    return held;
  }
}

export function demandData(data: unknown): asserts data is string | Uint8Array {
  if (typeof data === "string" || data instanceof Uint8Array) return;
  // The tag tells bytes of another realm.
  if (!(ArrayBuffer.isView(data) && (data as Uint8Array)[Symbol.toStringTag] === "Uint8Array")) throw new TypeError("expected a string or a Uint8Array");
}
