/** Undoes `scripts/as-text.js`. */
export function bytesOf(text: string): Uint8Array {
  const [values, bytes] = [new Uint8Array(512), new Uint8Array(text.length - 256)];
  for (let value = 0; value < 256; value++) values[text.charCodeAt(value)] = value;
  for (let index = 0; index < bytes.length; index++) bytes[index] = values[text.charCodeAt(256 + index)];
  return bytes;
}
