import { readFileSync } from "node:fs";

const FOLDER = new URL("../../../benches/workloads/", import.meta.url);

export const WORKLOADS = ["document", "records", "chinese_russian", "escaped"];

/** The last is the one before it with `\uXXXX` for all that is not ASCII, as some servers send it. @param {string} workload @returns {string} */
export function textOf(workload) {
  if (workload !== "escaped") return readFileSync(new URL(`${workload}.json`, FOLDER), "utf8");
  return textOf("chinese_russian").replace(/[\x80-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Seeded pieces of 1 to `most` bytes, each drawn out to the end of its last character. @param {string} text @param {number} most @returns {string[]} */
export function piecesOf(text, most) {
  const [bytes, pieces] = [Buffer.from(text), []];
  for (let start = 0, end = 0, seed = 1; start < bytes.length; start = end) {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    end += 1 + Math.floor((seed / 2 ** 32) * most);
    while (bytes[end] >> 6 === 2) end++;
    pieces.push(bytes.toString("utf8", start, end));
  }
  return pieces;
}

/** @param {string} workload @returns {string[]} */
export const cut = (workload) => piecesOf(textOf(workload), ["document", "records"].includes(workload) ? 8 : 12);
