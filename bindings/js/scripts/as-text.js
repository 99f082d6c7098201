// Bytes as a string literal, which compresses a quarter better than base64. `src/wasm/text.ts` reads it.

/** @type {(first: number, count: number) => number[]} */
const codes = (first, count) => Array.from({ length: count }, (_, index) => first + index);
/** No bundler escapes these. The ones that take one byte in UTF-8 come first. */
const CHARACTERS = [...String.fromCharCode(...codes(0x20, 95), ...codes(0xc0, 256))].filter((character) => !"\"$'<\\`".includes(character));

/**
 * The character for each of the 256 values, and then one for each byte.
 *
 * @param {Uint8Array} bytes
 * @returns {string}
 */
export function asText(bytes) {
  const counts = new Uint32Array(256);
  for (const byte of bytes) counts[byte]++;
  const commonestFirst = codes(0, 256).sort((a, b) => counts[b] - counts[a]);
  const alphabet = codes(0, 256).map((byte) => CHARACTERS[commonestFirst.indexOf(byte)]);
  return alphabet.join("") + Array.from(bytes, (byte) => alphabet[byte]).join("");
}
