import { pointerStep } from "./tree.js";
import type { Issue, StandardSchema } from "./types.js";

export type Validated = { value: unknown; issues?: undefined } | { value?: undefined; issues: Issue[] };

const violation = (path: string, detail: string): Issue => ({ code: "SCHEMA_VIOLATION", path, detail, message: `${detail} at ${JSON.stringify(path)}` });

/** A validator that throws, or that has no answer yet, has not passed the value. */
export function validate(schema: StandardSchema | undefined, json: string): Validated {
  const value: unknown = JSON.parse(json);
  if (schema === undefined) return { value };
  try {
    const result = schema["~standard"].validate(value);
    if (result instanceof Promise) {
      result.catch(() => {});
      return { issues: [violation("", "the validator is asynchronous, or has failed")] };
    }
    if (!result.issues) return { value: result.value };
    const issues = result.issues.map(({ message, path = [] }) => violation(path.map((step) => pointerStep(typeof step === "object" ? step.key : step)).join(""), message));
    return { issues: issues.length > 0 ? issues : [violation("", "the validator refused it")] };
  } catch (error) {
    return { issues: [violation("", `the validator threw ${String(error)}`)] };
  }
}

export function demandValidator(schema: unknown, name: string): void {
  if (typeof (schema as Partial<StandardSchema> | null)?.["~standard"]?.validate !== "function") {
    throw new TypeError(`${name} must be a Standard Schema validator, such as one of zod or valibot, and not a JSON Schema`);
  }
}
