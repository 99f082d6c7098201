import type { Issue } from "./types.js";

/** Any error of jsofar's. `kind` names the cause, and a refusal has its `issues`. */
export class JsofarError extends Error {
  override name = "JsofarError";

  constructor(message: string, readonly kind: string, readonly issues: Issue[] = []) {
    super(message);
  }
}

/** A text that is cut off or malformed. `offset` counts UTF-16 units of strings, and bytes of byte arrays. */
export class ParseError extends JsofarError {
  override name = "ParseError";

  constructor(message: string, kind: string, readonly path: string, readonly offset: number) {
    super(message, kind);
  }
}
