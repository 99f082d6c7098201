import assert from "node:assert/strict";
import { test } from "node:test";

import fc from "fast-check";
import { ParseError, Parser } from "jsofar";
import { Predictor } from "jsofar/reader";
import { z } from "zod";

fc.configureGlobal({ seed: 1, numRuns: 500 });

const values = fc.jsonValue({ stringUnit: "grapheme", depthSize: "medium" });
const cut = (data, size) => Array.from({ length: Math.ceil(data.length / size) }, (_, at) => data.slice(at * size, (at + 1) * size));
const isContainer = (value) => typeof value === "object" && value !== null;

function assertPrefix(earlier, later) {
  if (typeof earlier === "string") assert.ok(later.startsWith(earlier));
  else if (isContainer(earlier)) Object.keys(earlier).forEach((key) => assertPrefix(earlier[key], later[key]));
  else if (earlier !== undefined) assert.equal(earlier, later);
}

function assertShared(earlier, later) {
  if (JSON.stringify(earlier) === JSON.stringify(later)) assert.equal(earlier, later);
  else if (isContainer(earlier)) Object.keys(earlier).forEach((key) => assertShared(earlier[key], later[key]));
}

function failure(deltas, options) {
  const parser = new Parser(options);
  try {
    deltas.forEach((delta) => parser.push(delta));
    parser.finish();
  } catch (error) {
    assert.ok(error instanceof ParseError);
    assert.throws(() => parser.push("1"), error);
    return [error.kind, error.offset, error.path];
  }
}

test("each snapshot is a prefix of the next, never changes, and shares what did not", () => {
  fc.assert(fc.property(values, fc.integer({ min: 1, max: 20 }), fc.boolean(), fc.boolean(), (value, size, asBytes, escapes) => {
    const plain = JSON.stringify(value, null, size % 2);
    const text = escapes ? plain.replace(/[^\0-~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`) : plain;
    const [parser, seen] = [new Parser(), []];
    for (const delta of cut(asBytes ? new TextEncoder().encode(text) : text, size)) {
      parser.push(delta);
      const snapshot = parser.snapshot();
      assert.deepEqual(snapshot, parser.value);
      assertPrefix(seen.at(-1)?.[0], snapshot);
      assertShared(seen.at(-1)?.[0], snapshot);
      seen.push([snapshot, structuredClone(snapshot)]);
    }
    assert.equal(JSON.stringify(parser.finish(), (_, member) => (typeof member === "bigint" ? Number(member) : member)), JSON.stringify(value));
    assert.deepEqual([parser.value, parser.openPaths, parser.isComplete], [JSON.parse(text), [], true]);
    seen.forEach(([snapshot, copy]) => assert.deepEqual(snapshot, copy));
  }));
});

test("it accepts what JSON.parse does, with repeated keys too", () => {
  const tokens = fc.constantFrom("{", "}", "[", "]", '"a":', '"b":', '{"a":1,"b":2,"a":', '"x"', ",", "1", "-0", ".5", "e2", "true", " ", '"', "\\");
  fc.assert(fc.property(fc.array(tokens, { maxLength: 8 }), fc.integer({ min: 1, max: 30 }), (parts, size) => {
    const [text, parser] = [parts.join(""), new Parser({ duplicateKeys: "last" })];
    const outcome = (read) => {
      try {
        return JSON.stringify(read());
      } catch (error) {
        return error.kind === "number_out_of_range" ? "null" : "refused";
      }
    };
    assert.equal(outcome(() => (cut(text, size).forEach((delta) => parser.push(delta)), parser.finish(), parser.value)), outcome(() => JSON.parse(text)));
  }), { numRuns: 20000 });
  const parser = new Parser({ duplicateKeys: "last" });
  ['{"a":1,"b":2,"a":["x', 'y"],"c":3}'].forEach((delta) => parser.push(delta));
  assert.equal(JSON.stringify(parser.value), '{"a":["xy"],"b":2,"c":3}');
});

test("changes and open paths say what is complete", () => {
  const changes = [];
  const parser = new Parser({ onChange: ({ op, path, value }) => changes.push(`${op} ${path} ${JSON.stringify(value)}`) });
  parser.push('{"a/b": ["x');
  assert.deepEqual(parser.openPaths, ["", "/a~1b", "/a~1b/0"]);
  parser.push('y", t');
  assert.deepEqual(parser.openPaths, ["", "/a~1b", "/a~1b/1"]);
  assert.deepEqual(changes, ["add  {}", "add /a~1b []", 'add /a~1b/0 "x"', 'append /a~1b/0 "y"', 'complete /a~1b/0 "xy"', "add /a~1b/1 true"]);
});

test("an error's offset is in the caller's units", () => {
  const deltas = ['{"é": ["\ud83c', '\udfa8",]'];
  assert.deepEqual(failure(deltas).slice(0, 2), ["unexpected_byte", deltas.join("").length - 1]);
  assert.equal(failure([new TextEncoder().encode(deltas.join(""))])[1], 15);
  assert.deepEqual(failure(['["é']), ["cut_off", 3, "/0"]);
  assert.deepEqual(failure(['["é\ud83c', 'x"]']), ["lone_surrogate", 3, "/0"]);
  for (const deltas of [['"\\\udc00"'], ['"a"\ud83c']]) assert.ok(failure(deltas));
  assert.equal(failure(["[[1]]"], { maxDepth: 1 })[0], "depth_limit");
  assert.throws(() => new Parser().push(undefined), TypeError);
});

test("__proto__ is a key like any other", () => {
  const [parser, text] = [new Parser(), '{"__proto__": {"polluted": "yes", "__proto__": "text"}}'];
  for (const delta of text) {
    parser.push(delta);
    assert.equal(Object.getPrototypeOf(parser.snapshot()), Object.prototype);
  }
  assert.deepEqual([parser.value, parser.snapshot(), {}.polluted], [JSON.parse(text), JSON.parse(text), undefined]);
});

test("a delta of any size is safe, and so are parsers that take turns", () => {
  const value = { ["k".repeat(70_000)]: `\ufeffa${"🎨".repeat(1_000_000)}`, many: Array.from({ length: 100_000 }, (_, index) => ({ [index]: index })) };
  const [large, small] = [new Parser(), new Parser()];
  small.push('{"many": "a');
  large.push(JSON.stringify(value));
  small.push('b"}');
  assert.deepEqual([large.value, small.finish()], [value, { many: "ab" }]);
  assert.equal(failure([" ".repeat(100_000_000)])[0], "size_limit");
});

test("a schema gives the final verdict", () => {
  const finish = (schema, text) => {
    const parser = new Parser({ schema });
    parser.push(text);
    return parser.finish();
  };
  const schema = z.object({ days: z.number().default(1) });
  assert.deepEqual(finish(schema, "{}"), { days: 1 });
  assert.throws(() => finish(schema, '{"days": "x"}'), ({ kind, issues }) => kind === "refused" && issues[0].path === "/days");
  assert.throws(() => finish(schema.refine(async () => true), "{}"), /asynchronous/);
});

test("memory stays flat over 100,000 parsers, finished or dropped", async () => {
  const run = async (count) => {
    for (let made = 1; made <= count; made++) {
      const parser = new Parser();
      parser.push(`{"a": [1, "${"x".repeat(500)}`);
      if (made % 2) {
        parser.push('"]}');
        parser.finish();
      }
      if (made % 5000 === 0) await (globalThis.gc(), new Promise((resolve) => setTimeout(resolve, 10)));
    }
    const { heapUsed, external } = process.memoryUsage();
    return heapUsed + external;
  };
  const before = await run(15_000);
  assert.ok((await run(100_000)) - before < 4e6);
});

test("changes keep their order when the callback pushes", () => {
  const paths = [];
  const parser = new Parser({ onChange: ({ op, path }) => op === "add" && paths.push(path) === 1 && parser.push("2]") });
  parser.push("[1,");
  assert.deepEqual(paths, ["", "/0", "/1"]);
});

test("a member under a whole key shows only once it has ended, in a parser and in a reader", () => {
  const text = '{"blocks": [{"type": "text", "body": "hi"}, {"type": {"type": ["x", true]}, "n": 1}], "type": null}';
  const [changes, whole] = [[], JSON.parse(text)];
  const parser = new Parser({ wholeKeys: ["type"], onChange: ({ op, path }) => path.includes("type") && changes.push(`${op} ${path}`) });
  const predictor = new Predictor({ wholeKeys: ["type"] });
  predictor.start(0, "f");
  let earlier;
  for (const delta of text) {
    parser.push(delta);
    predictor.push(0, delta);
    const now = parser.snapshot();
    assert.deepEqual([parser.value, predictor.snapshot().f], [now, now]);
    assertPrefix(earlier, now);
    assertShared(earlier, (earlier = now));
    now.blocks?.forEach((block, index) => assert.deepEqual(block.type ?? whole.blocks[index].type, whole.blocks[index].type));
    assert.ok(parser.openPaths.every((path) => !path.includes("type")));
  }
  assert.deepEqual([earlier, changes], [whole, ["/blocks/0/type", "/blocks/1/type", "/type"].flatMap((path) => [`add ${path}`, `complete ${path}`])]);
});

test("finish gives what the text says, whatever was done to the value", () => {
  for (const lenient of [false, true]) {
    const parser = new Parser({ lenient });
    parser.push('{"a": [1]}');
    parser.value.a.push(2);
    assert.deepEqual(parser.finish(), { a: [1] });
  }
});

test("numbers, escapes and look-alike keys show as JSON.parse reads them, in pieces of any length", () => {
  const numbers = ["-0", "-0.0", "0.1", "0.0000000000003", "999999999999999", "-4169.27", "1.0000000000000002", "123456789.12345678", "12e2", "5E-3"];
  const record = String.raw`{"abc": [${numbers}], "axc": "\u4F60\u00e9\ud83d\uDE00\/\b", "": null}`;
  const text = `[${Array(20).fill(record)}]`;
  for (const lengths of [[1], [7], [3, 16, 17], [text.length]]) {
    const parser = new Parser();
    for (let at = 0, turn = 0; at < text.length; turn++) parser.push(text.slice(at, (at += lengths[turn % lengths.length])));
    assert.deepStrictEqual(parser.value, JSON.parse(text));
    assert.deepStrictEqual(parser.finish(), JSON.parse(text));
  }
});
