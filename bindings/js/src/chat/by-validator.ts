// Leaves out of a growing value what a validator does not vouch for, where it has no JSON Schema to read.

import { addMember } from "../tree.js";
import type { StandardSchema } from "../types.js";

type Path = readonly string[];
type Container = Record<string, unknown>;

interface Finding {
  path: Path;
  /** It is of the right type, but too short for now, or the like. */
  isOfABound: boolean;
}

/** Yields values to validate, and takes the findings. */
type Inquiry<Result> = Generator<unknown, Result, Finding[]>;

/** The standard has no word for a bound, so these are zod's codes. valibot has the kind `validation`. */
const BOUNDS: unknown[] = ["too_small", "too_big", "invalid_format", "invalid_string"];
const REFUSED: Finding[] = [{ path: [], isOfABound: false }];
/** No type of JSON, so a validator objects to it wherever it looks. */
const PROBE = Symbol("probe");
/** Each round removes something. A value that needs more of them is not shown, which bounds the cost. */
const MOST_ROUNDS = 16;

const isContainer = (value: unknown): value is Container => typeof value === "object" && value !== null;
const at = (value: unknown, path: Path): unknown => path.reduce((parent, key) => (isContainer(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined), value);
const nameOf = (path: Path): string => JSON.stringify(path);

/** valibot takes an array for an object that lacks its members. */
const blamed = (value: unknown, path: Path): Path => (Array.isArray(at(value, path.slice(0, -1))) && !/^\d+$/.test(path.at(-1) ?? "") ? path.slice(0, -1) : path);

/** A copy with `member` at each path. `undefined` removes a member, and ends an array. */
function withAt(value: unknown, paths: Path[], member: unknown): unknown {
  const copies = new Set<unknown>();
  function put(parent: unknown, [key, ...rest]: Path): unknown {
    if (key === undefined) return member;
    if (!isContainer(parent) || !Object.hasOwn(parent, key)) return parent;
    const copy = (copies.has(parent) ? parent : Array.isArray(parent) ? [...parent] : { ...parent }) as Container;
    const child = put(parent[key], rest);
    if (child !== undefined) addMember(copy, key, child);
    else if (Array.isArray(copy)) copy.length = Number(key);
    else delete copy[key];
    copies.add(copy);
    return copy;
  }
  return paths.reduce(put, value);
}

/** Of an object that lacks a member, such as a union's tag, a validator may not look at the others. Gives those. */
function* unseen(value: unknown, lacking: Path[]): Inquiry<Path[]> {
  const parents = new Map(lacking.map((path) => [nameOf(path.slice(0, -1)), path.slice(0, -1)]));
  let left = [...parents.values()].flatMap((parent) => Object.keys(at(value, parent) ?? {}).map((key) => [...parent, key]));
  for (let round = 0, before = Infinity; left.length > 0 && left.length < before && round < MOST_ROUNDS; round++) {
    const seen = new Set((yield withAt(value, left, PROBE)).map(({ path }) => nameOf(path)));
    [before, left] = [left.length, left.filter((path) => !seen.has(nameOf(path)))];
  }
  return left;
}

function* fitted(value: unknown, wholeKeys: readonly string[]): Inquiry<unknown> {
  for (let round = 0; round < MOST_ROUNDS && value !== undefined; round++) {
    // A whole member may lack nothing, so any finding within it is about all of it.
    const upToAWholeKey = (path: Path): Path => path.slice(0, path.findIndex((key) => wholeKeys.includes(key)) + 1 || undefined);
    const paths = (yield value).filter(({ isOfABound }) => !isOfABound).map(({ path }) => upToAWholeKey(blamed(value, path)));
    const wrong = paths.filter((path) => at(value, path) !== undefined);
    if (wrong.length === 0) return withAt(value, yield* unseen(value, paths), undefined);
    value = withAt(value, wrong, undefined);
  }
  return undefined;
}

function findingsOf(result: unknown): Finding[] {
  const { issues } = Object(result) as { issues?: { path?: { key?: PropertyKey }[]; kind?: unknown; code?: unknown }[] };
  if (!issues) return "value" in Object(result) ? [] : REFUSED;
  const found = Array.from(issues, ({ path = [], kind, code }) => ({
    path: Array.from(path, (step) => String(step.key ?? step)),
    isOfABound: kind === "validation" || BOUNDS.includes(code),
  }));
  return found.length > 0 ? found : REFUSED;
}

function ask(schema: StandardSchema, value: unknown): Finding[] | Promise<Finding[]> {
  try {
    const result = schema["~standard"].validate(value);
    return "then" in result ? Promise.resolve(result).then(findingsOf).catch(() => REFUSED) : findingsOf(result);
  } catch {
    return REFUSED;
  }
}

/** Gives the value itself if it all fits, and `undefined` if nothing does. It is a promise if the validator gives one. */
export function fitByValidator(schema: StandardSchema, value: unknown, wholeKeys: readonly string[]): unknown {
  const inquiry = fitted(value, wholeKeys);
  function goOn(findings: Finding[]): unknown {
    const step = inquiry.next(findings);
    if (step.done) return step.value;
    const answer = ask(schema, step.value);
    return answer instanceof Promise ? answer.then(goOn) : goOn(answer);
  }
  return goOn([]);
}
