export const NO_BYTES = new Uint8Array(0);

/** A Node stream may give text, and a request's body may be any view. */
export function bytesOf(chunk: unknown): Uint8Array {
  if (chunk instanceof Uint8Array) return chunk;
  if (typeof chunk === "string") return new TextEncoder().encode(chunk);
  return ArrayBuffer.isView(chunk) ? new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.byteLength) : new Uint8Array(chunk as ArrayBuffer);
}

/** Bytes that wait, in one buffer, so that many small chunks cost no more than their length. */
export class ByteQueue {
  #buffer = NO_BYTES;
  length = 0;

  add(bytes: Uint8Array): void {
    const length = this.length + bytes.length;
    if (length > this.#buffer.length) {
      const larger = new Uint8Array(Math.max(length, 2 * this.length));
      larger.set(this.#buffer.subarray(0, this.length));
      this.#buffer = larger;
    }
    this.#buffer.set(bytes, this.length);
    this.length = length;
  }

  take(count = this.length): Uint8Array<ArrayBuffer> {
    if (count === 0) return NO_BYTES;
    const taken = this.#buffer.slice(0, count);
    this.#buffer = count < this.length ? this.#buffer.slice(count, this.length) : NO_BYTES;
    this.length -= count;
    return taken;
  }
}
