/** Any validator that follows https://standardschema.dev, such as one of zod or valibot. */
export interface StandardSchema<Input = unknown, Output = Input> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Validation<Output> | Promise<Validation<Output>>;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
  };
}

type Validation<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | { readonly issues: readonly { readonly message: string; readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined }[] };

export type InputOf<Schema> = Schema extends StandardSchema<infer Input, unknown> ? Input : unknown;
export type OutputOf<Schema> = Schema extends StandardSchema<unknown, infer Output> ? Output : unknown;

/**
 * A value that may still be growing: any member may be missing, and any string may be the start of itself.
 * `Whole` names the `wholeKeys`, whose members are either missing or whole.
 */
export type SoFar<T, Whole extends string = never> = unknown extends T ? unknown
  : T extends string ? T | (string & {})
  : T extends readonly (infer Element)[] ? readonly SoFar<Element, Whole>[]
  : T extends object ? { readonly [Key in keyof T]?: Key extends Whole ? T[Key] : SoFar<T[Key], Whole> }
  : T;

/**
 * One thing that happened to a value, at a JSON Pointer. A container is added empty, and its children follow.
 * The value of `append` is the new text, and that of `complete` the finished value.
 */
export interface Change {
  op: "add" | "replace" | "append" | "complete";
  path: string;
  value: unknown;
}

/** A reason not to run a call, or a warning. */
export interface Issue {
  code: string;
  /** One line that a model can correct itself from. */
  message: string;
  detail: string;
  /** The JSON Pointer into the arguments. */
  path: string | null;
  /** The tool's name. */
  call?: string | null;
  cause?: string;
  /** The place in the arguments, in bytes of UTF-8. */
  offset?: number;
  /** The HTTP status of a `PROVIDER_ERROR`, if it is known. */
  status?: number | null;
  /** Whether sending the same request again may help. Only a `PROVIDER_ERROR` says. */
  retryable?: boolean;
}

/** What `useSoFar` can follow: a `Parser`, a `Predictor` or a `Reader`. */
export interface Source<Value> {
  snapshot(): Value;
  readonly openPaths: string[];
  subscribe(listener: () => void): () => void;
}
