import { pointerStep } from "./tree.js";
import type { Issue, StandardSchema } from "./types.js";

export type Validated = { value: unknown; issues?: undefined } | { value?: undefined; issues: Issue[] };

const violation = (path: string, detail: string): Issue => ({ code: "SCHEMA_VIOLATION", path, detail, message: `${detail} at ${JSON.stringify(path)}` });
export const refusal = (detail: string): Validated => ({ issues: [violation("", detail)] });
const REFUSED = "the validator refused it";
const threw = (error: unknown): Validated => refusal(`the validator threw ${describe(error)}`);

/** Never throws or rejects. Only a result that has a value and no issues passes, and issues are made of our own strings. */
export function validate(schema: StandardSchema | undefined, value: unknown): Validated | Promise<Validated> {
  if (schema === undefined) return { value };
  try {
    const result = schema["~standard"].validate(value);
    return typeof Object(result).then === "function" ? Promise.resolve(result).then(read).catch(threw) : read(result);
  } catch (error) {
    return threw(error);
  }
}

function read(answer: unknown): Validated {
  const result = Object(answer) as Record<string, unknown>;
  const { issues } = result;
  if (!issues) return "value" in result ? { value: result.value } : refusal("the validator gave neither a value nor issues");
  const found = Array.isArray(issues) ? Array.from(issues, issueFrom) : [];
  return found.length > 0 ? { issues: found } : refusal(REFUSED);
}

function issueFrom(found: unknown): Issue {
  const { message, path } = Object(found) as Record<string, unknown>;
  const steps = Array.isArray(path) ? Array.from(path, (step) => pointerStep(step?.key ?? step)) : [];
  return violation(steps.join(""), typeof message === "string" ? message : REFUSED);
}

function describe(thrown: unknown): string {
  try {
    return String(thrown);
  } catch {
    return "a value that has no text";
  }
}

export function demandValidator(schema: unknown, name: string): void {
  if (typeof (schema as Partial<StandardSchema> | null)?.["~standard"]?.validate !== "function") {
    throw new TypeError(`${name} must be a Standard Schema validator, such as one of zod or valibot, and not a JSON Schema`);
  }
}
