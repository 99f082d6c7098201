export { JsofarError, ParseError } from "./errors.js";
export { Parser, type ParserOptions } from "./parser/parser.js";
export type { Change, Issue, SoFar } from "./types.js";
