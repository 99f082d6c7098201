// Leaves out of a growing value what has another type than a JSON Schema declares. Bounds and formats are no types.

import type { StandardSchema } from "../types.js";

interface Keywords {
  $ref?: string;
  anyOf?: Node[];
  oneOf?: Node[];
  type?: string | string[];
  const?: unknown;
  enum?: unknown[];
  properties?: Record<string, Node>;
  additionalProperties?: Node;
  required?: string[];
  prefixItems?: Node[];
  items?: Node;
  minItems?: number;
}

type Node = Keywords | boolean;

/** With any of these, the validator is asked instead. */
const UNREAD = /"(allOf|not|if|patternProperties|\$dynamicRef)":|"\$ref":"(?!#[/"])/;

const typeOf = (value: unknown): string => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value);
const sizeOf = (value: unknown): number => (value === undefined ? -1 : Object.keys(Object(value)).length);

export class JsonSchemaTypes {
  /** Snapshots share what has not changed, so only the open containers are looked at again, and the rest keeps its identity. */
  readonly #fitted = new Map<Keywords, WeakMap<object, unknown>>();

  /** For a validator that follows https://standardschema.dev/json-schema, and can describe itself so. */
  static of(schema: StandardSchema, wholeKeys: readonly string[]): JsonSchemaTypes | undefined {
    try {
      const { jsonSchema } = schema["~standard"] as { jsonSchema?: { input(options: { target: string }): Keywords } };
      const root = jsonSchema?.input({ target: "draft-2020-12" });
      return root && !UNREAD.test(JSON.stringify(root)) ? new JsonSchemaTypes(root, wholeKeys) : undefined;
    } catch {
      return undefined;
    }
  }

  private constructor(
    readonly root: Keywords,
    readonly wholeKeys: readonly string[],
  ) {}

  /** Gives the value itself if it all fits, and `undefined` if nothing does. A whole value may lack nothing. */
  fit(value: unknown, node: Node = this.root, isWhole = false): unknown {
    if (typeof node === "boolean") return node ? value : undefined;
    if (typeof value !== "object" || value === null || isWhole) return this.#fit(value, node, isWhole);
    const fitted = this.#fitted.get(node) ?? new WeakMap<object, unknown>();
    if (!fitted.has(value)) this.#fitted.set(node, fitted.set(value, this.#fit(value, node, false)));
    return fitted.get(value);
  }

  #fit(value: unknown, node: Keywords, isWhole: boolean): unknown {
    if (node.$ref !== undefined) return this.fit(value, this.#resolve(node.$ref), isWhole);
    const branches = (node.anyOf ?? node.oneOf)?.map((branch) => this.fit(value, branch, isWhole));
    if (branches) return branches.includes(value) ? value : branches.reduce((best, each) => (sizeOf(each) > sizeOf(best) ? each : best), undefined);

    const type = typeOf(value);
    if (node.type && ![node.type].flat().some((each) => (each === "integer" ? "number" : each) === type)) return undefined;
    const mayBecome = (option: unknown): boolean => option === value || (!isWhole && typeof option === "string" && typeof value === "string" && option.startsWith(value));
    if (("const" in node ? [node.const] : node.enum)?.some(mayBecome) === false) return undefined;
    if (Array.isArray(value)) return this.#fitArray(value, node, isWhole);
    return type === "object" ? this.#fitObject(value as Record<string, unknown>, node, isWhole) : value;
  }

  /** An array has no gaps, so it ends before an element that does not fit. */
  #fitArray(array: unknown[], { prefixItems, items = true, minItems = 0 }: Keywords, isWhole: boolean): unknown {
    const kept = array.map((element, index) => this.fit(element, prefixItems?.[index] ?? items, isWhole));
    if (kept.includes(undefined)) kept.length = kept.indexOf(undefined);
    if (isWhole && kept.length < minItems) return undefined;
    return array.every((element, index) => element === kept[index]) ? array : kept;
  }

  /** A member that is not declared is left out, since another branch of a union may declare it with another type. */
  #fitObject(object: Record<string, unknown>, { properties, additionalProperties = !properties, required = [] }: Keywords, isWhole: boolean): unknown {
    const nodeOf = (key: string): Node => (properties && Object.hasOwn(properties, key) ? properties[key] : additionalProperties);
    const members = Object.keys(object).map((key) => [key, this.fit(object[key], nodeOf(key), isWhole || this.wholeKeys.includes(key))] as const);
    const isSame = members.every(([key, member]) => member === object[key]);
    const kept = isSame ? object : Object.fromEntries(members.filter(([, member]) => member !== undefined));
    return isWhole && !required.every((key) => Object.hasOwn(kept, key)) ? undefined : kept;
  }

  #resolve(reference: string): Node {
    const keys = reference.split("/").slice(1).map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
    return keys.reduce<unknown>((node, key) => Object(node)[key], this.root) ?? false;
  }
}
