// With a schema, `useToolInput` gives only values of the types that it declares.

import assert from "node:assert/strict";
import { test } from "node:test";

import fc from "fast-check";
import { Parser } from "jsofar";
import { useToolInput, withToolInputs } from "jsofar/chat";
import { createElement } from "react";
import { renderToString } from "react-dom/server";
import * as v from "valibot";
import { z } from "zod";
import * as mini from "zod/mini";

function hookFor(part, schema, options) {
  let shown;
  renderToString(createElement(() => void (shown = useToolInput(withToolInputs({}, options), { toolCallId: "a", ...part }, schema))));
  return shown;
}
const shownOf = (input, schema, options) => hookFor({ state: "input-available", input }, schema, options).value;

const zodPage = (z, title) =>
  z.object({
    title,
    tags: z.array(z.string()),
    blocks: z.array(z.discriminatedUnion("type", [z.object({ type: z.literal("text"), body: z.string() }), z.object({ type: z.literal("stat"), n: z.number() })])),
    size: z.nullable(z.object({ w: z.number(), h: z.number() })),
  });
const PAGES = {
  zod: zodPage(z, z.string().min(10)),
  "zod/mini": zodPage(mini, mini.string().check(mini.minLength(10))),
  valibot: v.object({
    title: v.pipe(v.string(), v.minLength(10)),
    tags: v.array(v.string()),
    blocks: v.array(v.variant("type", [v.object({ type: v.literal("text"), body: v.string() }), v.object({ type: v.literal("stat"), n: v.number() })])),
    size: v.nullable(v.object({ w: v.number(), h: v.number() })),
  }),
};

const is = (type) => (value) => typeof value === type;
const arrayOf = (fits) => (value) => Array.isArray(value) && Array.from(value).every(fits);
const objectOf = (members) => (value) => value?.constructor === Object && Object.entries(members).every(([key, fits]) => !(key in value) || fits(value[key]));
const isBlock = (block) => objectOf({ type: is("string") })(block) && (block.type === "stat" || objectOf({ body: is("string") })(block)) && (block.type === "text" || objectOf({ n: is("number") })(block));
const isPage = objectOf({ title: is("string"), tags: arrayOf(is("string")), blocks: arrayOf(isBlock), size: (size) => size === null || objectOf({ w: is("number"), h: is("number") })(size) });

for (const [name, schema] of Object.entries(PAGES)) {
  test(`${name}: a right input shows as it does without a schema`, () => {
    const parser = new Parser({ wholeKeys: ["type"] });
    const page = { title: "A long enough title", tags: ["a", "bc"], blocks: [{ type: "text", body: "Hi" }, { type: "stat", n: 12 }], size: { w: 1, h: 2 } };
    for (const character of JSON.stringify(page)) {
      parser.push(character);
      assert.deepEqual(shownOf(parser.snapshot(), schema, { wholeKeys: ["type"] }), parser.snapshot());
    }
  });

  test(`${name}: what has another type is left out, and the rest stays`, () => {
    assert.deepEqual(shownOf({ title: { text: "Hi" }, tags: ["a", 1, "b"], blocks: [{ type: "text", body: [] }], size: "big" }, schema), { tags: ["a"], blocks: [{ type: "text" }] });
    assert.deepEqual(shownOf({ title: "Hi", size: { w: 1, h: "2" } }, schema, { wholeKeys: ["size"] }), { title: "Hi" });
    assert.equal(shownOf([1], schema)?.length, undefined);
  });

  test(`${name}: no input gives a value of another type`, () => {
    const or = (right) => fc.oneof({ arbitrary: right, weight: 3 }, fc.constantFrom(null, 1, "x", true, [], [{}], {}, { a: 1 }));
    const record = (members) => or(fc.record(members, { requiredKeys: [], noNullPrototype: true }));
    const [text, number] = [or(fc.string()), or(fc.integer())];
    const block = record({ type: or(fc.constantFrom("text", "stat", "te")), body: text, n: number });
    const page = record({ title: text, tags: or(fc.array(text, { maxLength: 3 })), blocks: or(fc.array(block, { maxLength: 3 })), size: record({ w: number, h: number }) });
    fc.assert(fc.property(page, (input) => [shownOf(input, schema)].every((shown) => shown === undefined || isPage(shown))), { seed: 1, numRuns: 500 });
  });
}

test("a recursive schema, a record and a tuple are read", () => {
  const tree = z.object({ name: z.string(), at: z.tuple([z.number(), z.string()]), sums: z.record(z.string(), z.number()), get children() { return z.array(tree); } });
  assert.deepEqual(shownOf({ children: [{ name: 1, at: [1, 2], sums: { a: 1, b: "2" } }] }, tree), { children: [{ at: [1], sums: { a: 1 } }] });
});

test("a validator that throws vouches for nothing", () => {
  assert.equal(shownOf({ title: "Hi" }, { "~standard": { validate: () => assert.fail() } }), undefined);
});

test("free text comes in the form that the schema declares", () => {
  const schemas = [undefined, z.string(), z.object({ input: z.string() }), v.object({ input: v.string() })];
  assert.deepEqual(schemas.map((schema) => shownOf("SELECT", schema)), ["SELECT", "SELECT", { input: "SELECT" }, { input: "SELECT" }]);
});

test("a call has failed as soon as a person says no", () => {
  const hasFailed = (approved) => hookFor({ state: "approval-responded", input: {}, approval: { approved } }).hasFailed;
  assert.deepEqual([true, false].map(hasFailed), [false, true]);
});
