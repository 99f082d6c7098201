import type { StandardSchema } from "../types.js";
import { demandValidator } from "../validate.js";
import { JsonSchemaTypes } from "./by-json-schema.js";
import { fitByValidator } from "./by-validator.js";

/** A call's input so far, with the JSON Pointers of the values that have not ended. */
interface Input {
  value: unknown;
  openPaths: readonly string[];
}

/** Gives what leaves out of an input all that has another type than the schema declares. */
export function fitterOf(schema: StandardSchema, wholeKeys: readonly string[] = []): (input: Input) => Input | Promise<Input> {
  demandValidator(schema, "schema");
  const types = JsonSchemaTypes.of(schema, wholeKeys);
  function fit({ value, openPaths }: Input, otherwise?: () => Input | Promise<Input>): Input | Promise<Input> {
    const fitted = types ? types.fit(value) : fitByValidator(schema, value, wholeKeys);
    const finish = (value: unknown): Input | Promise<Input> => (value === undefined && otherwise ? otherwise() : { value, openPaths });
    return fitted instanceof Promise ? fitted.then(finish) : finish(fitted);
  }
  // The SDK has free text as a string, and a `Reader` as the member `input`. A schema may declare either.
  const asMember = ({ value, openPaths }: Input): Input => ({ value: { input: value }, openPaths: openPaths.length > 0 ? ["", "/input"] : [] });
  return (input) => fit(input, typeof input.value === "string" ? () => fit(asMember(input)) : undefined);
}
