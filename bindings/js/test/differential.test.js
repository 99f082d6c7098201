// The parser is written twice. These tests hold this one to the core, which `tests/support/parser_oracle.rs` speaks for.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";

import fc from "fast-check";
import { Parser } from "jsofar";

import { BUILD } from "../../../tests/clients/servers.js";
import { parseExactly } from "../dist/integers.js";

const OPTIONS = [{}, { lenient: true, duplicateKeys: "last" }];
const filesIn = (folder) => readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile()).map((entry) => readFileSync(`${entry.parentPath}/${entry.name}`));
const cutAt = (data, ends) => ends.map((end, index) => data.slice(ends[index - 1] ?? 0, end));

/** `bytesIn` gives the number of bytes that so many units stand for. */
function assertAgrees({ shown, value, error }, options, deltas, bytesIn) {
  const parser = new Parser(options);
  let [units, outcome] = [0];
  try {
    for (const delta of deltas) {
      try {
        parser.push(delta);
      } finally {
        const [text, openPaths, isComplete] = shown[Math.min(bytesIn((units += delta.length)), shown.length) - 1] ?? [null, [], false];
        assert.deepEqual([parser.value, parser.openPaths], [text === null ? undefined : JSON.parse(text), openPaths]);
        assert.ok(parser.isComplete === isComplete || /\p{Cs}$/u.test(delta));
      }
    }
    outcome = { value: parser.finish(), error: undefined };
  } catch (thrown) {
    if (thrown.name !== "ParseError") throw thrown;
    const offset = thrown.kind === "size_limit" ? error?.[1] : bytesIn(thrown.offset);
    assert.ok(offset - bytesIn(thrown.offset) < 4);
    outcome = { value: undefined, error: [thrown.kind, offset, thrown.path, thrown.message.replace(`at offset ${thrown.offset}`, `at byte ${offset}`)] };
  }
  assert.deepEqual(outcome, { value: value && parseExactly(value), error });
}

/** As bytes and, if it is text, as a string: a unit at a time, and in two pieces at every cut. */
function assertAllAgree(cases) {
  assert.ok(cases.length > 0);
  const input = cases.map(({ bytes, options }) => JSON.stringify({ bytes: [...bytes], ...options })).join("\n");
  const answers = execFileSync(`${BUILD}/examples/parser_oracle`, { input, maxBuffer: 1 << 30, encoding: "utf8" }).split("\n");
  cases.forEach(({ bytes, options }, index) => {
    const [answer, text] = [JSON.parse(answers[index]), bytes.toString()];
    const forms = [[new Uint8Array(bytes), (units) => units]];
    // The core reads the first bytes of a character that passes the limit, which a string cannot give.
    const isCutInside = (bytes[options.maxTextBytes] & 0xc0) === 0x80;
    if (Buffer.from(text).equals(bytes) && !isCutInside) forms.push([text, (units) => Buffer.byteLength(text.slice(0, units).replace(/\p{Cs}$/u, ""))]);
    for (const [data, bytesIn] of forms) {
      const ends = Array.from({ length: Math.min(data.length, 400) }, (_, at) => at + 1);
      for (const cuts of [ends, ...ends.map((end) => [end])]) {
        try {
          assertAgrees(answer, options, cutAt(data, [...cuts, data.length]).filter((delta) => delta.length > 0), bytesIn);
        } catch (error) {
          throw new Error(`${JSON.stringify([text.slice(0, 200), options, typeof data, cuts.slice(0, 2)])}`, { cause: error });
        }
      }
    }
  });
}

const withEachOption = (texts) => texts.flatMap((bytes) => OPTIONS.map((options) => ({ bytes, options })));
const suite = new URL("../../../../shared/corpus/json/", import.meta.url);

test("JSONTestSuite", { skip: !existsSync(suite) && "there is no ../shared/corpus" }, () => {
  assertAllAgree(withEachOption(filesIn(suite).map((bytes) => bytes.subarray(0, 1000))));
});

test("the fuzz seeds", () => assertAllAgree(withEachOption(filesIn(new URL("../../../fuzz/seeds/", import.meta.url)).map((bytes) => bytes.subarray(0, 400)))));

test("generated text, with damage", () => {
  const pieces = ["{", "}", "[", "]", ",", ":", " ", "\n", '"', '"a":', '"__proto__":', '"~/\\n":', "é", "🎨", "\x7f", "\\", "\\u", "\\ud83c", "\\uDF", "a8", "\\U",
    "-", "0", "17", ".", "e", "E+", "e-", "308", "tru", "null", "`", "```", "```JSON"].map((piece) => Buffer.from(piece));
  const damage = fc.oneof({ weight: 8, arbitrary: fc.constantFrom(...pieces) }, { weight: 1, arbitrary: fc.uint8Array({ minLength: 1, maxLength: 2 }) });
  const start = fc.oneof(fc.json({ stringUnit: "binary", maxDepth: 2 }).filter((text) => text.length < 70), fc.constantFrom('{"a":[1.5,"x"],"a":{"a":"y"}}', '```json\n[{"a":1,},]\n```', "``` 1```", "[1.7e308]", '"\\ud83c\\udfa8"'));
  const options = fc.record({ lenient: fc.boolean(), duplicateKeys: fc.constant("last"), maxDepth: fc.nat(3), maxTextBytes: fc.nat(90) }, { requiredKeys: [] });
  const insertions = fc.array(fc.tuple(fc.nat(), damage, fc.nat(1)), { maxLength: 3 });
  const damaged = (bytes, [place, piece, removed]) => Buffer.concat([bytes.subarray(0, (place %= bytes.length + 1)), piece, bytes.subarray(place + removed)]);
  const drawn = fc.sample(fc.tuple(start, insertions, options), { seed: 1, numRuns: Number(process.env.CASES ?? 4000) });
  assertAllAgree(drawn.map(([text, insertions, options]) => ({ bytes: insertions.reduce(damaged, Buffer.from(text)), options })));
});

test("long numbers, long keys and every start of a character", () => {
  const texts = [`1${"0".repeat(309)} `, `[1${"0".repeat(309)}e+0]`, `1${"0".repeat(310)}e-9`, `0.${"0".repeat(50)}1e359`, "0e99999999999", `{"${"🎨".repeat(90)}":1,"${"🎨".repeat(90)}"`];
  const seconds = [0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0];
  const characters = Array.from({ length: 128 }, (_, first) => seconds.map((second) => [0x22, 128 + first, second, 0x80, 0x80, 0x22])).flat();
  assertAllAgree([...texts, ...characters].map((text) => ({ bytes: Buffer.from(text), options: {} })));
});
