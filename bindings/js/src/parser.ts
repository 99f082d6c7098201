import { JsofarError, ParseError } from "./errors.js";
import { Listeners } from "./listeners.js";
import { type Buffers, demandData, Halves, INPUT_UNITS, isHighSurrogate, Module, pieces } from "./module.js";
import { Tree } from "./tree.js";
import type { Change, InputOf, OutputOf, SoFar, Source, StandardSchema } from "./types.js";
import { demandValidator, validate } from "./validate.js";
import binary from "./wasm/parser.js";

const enum Step { Nothing, AppendTheDelta, Operations, Failed }

interface Exports extends Buffers {
  parser_new(lenient: boolean, lastKeyWins: boolean, maxDepth: number, maxTextBytes: number): number;
  parser_push(handle: number, length: number): Step;
  parser_push_bytes(handle: number, length: number): Step;
  parser_finish(handle: number): Step;
  parser_is_complete(handle: number): number;
  parser_free(handle: number): void;
}

export interface ParserOptions<Schema> {
  /** Gives the final verdict, and the types. */
  schema?: Schema;
  /** Hears of each change, at the end of the push that made it. */
  onChange?: (change: Change) => void;
  /** Accepts raw line breaks in strings, trailing commas and a code fence. */
  lenient?: boolean;
  /** A repeated key is an error, unless the `"last"` value is to win. */
  duplicateKeys?: "reject" | "last";
  maxDepth?: number;
  maxTextBytes?: number;
}

let shared: Module<Exports> | undefined;
/** Frees a parser that was dropped before it finished or failed. */
const dropped = new FinalizationRegistry<number>((handle) => shared?.exports.parser_free(handle));

/** Reads one JSON text a delta at a time, and gives a value that is never taken back. */
export class Parser<Schema extends StandardSchema | undefined = undefined> implements Source<SoFar<InputOf<Schema>> | undefined> {
  readonly #module = (shared ??= new Module<Exports>(binary));
  readonly #tree = new Tree();
  readonly #halves = new Halves();
  readonly #listeners = new Listeners();
  readonly #options: ParserOptions<Schema>;
  readonly #handle: number;
  #delivered = 0;
  /** The error, or the final value's JSON. */
  #end: ParseError | string | undefined = undefined;

  constructor(options: ParserOptions<Schema> = {}) {
    const { lenient, duplicateKeys, maxDepth, maxTextBytes, onChange } = (this.#options = options);
    if (options.schema !== undefined) demandValidator(options.schema, "schema");
    this.#handle = this.#module.exports.parser_new(Boolean(lenient), duplicateKeys === "last", maxDepth ?? -1, maxTextBytes ?? -1);
    this.#tree.changes = onChange && [];
    dropped.register(this, this.#handle, this.#tree);
  }

  /** Reads the next piece, cut anywhere. Throws `ParseError` at the first impossible character. */
  push(delta: string | Uint8Array): void {
    const isPlain = typeof delta === "string" && delta.length <= INPUT_UNITS && this.#halves.held === "" && this.#end === undefined;
    if (isPlain && !isHighSurrogate(this.#module.writeText(delta))) this.#take(this.#module.exports.parser_push(this.#handle, delta.length), delta);
    else this.#pushInPieces(delta);
    this.#report();
  }

  /** The value so far, or `undefined` before it begins. The same objects and arrays grow, so do not change them. */
  get value(): SoFar<InputOf<Schema>> | undefined {
    return this.#tree.value as SoFar<InputOf<Schema>>;
  }

  /** The value so far, as one that never changes later. What has not changed is shared with earlier snapshots. */
  snapshot(): SoFar<InputOf<Schema>> | undefined {
    return this.#tree.snapshot() as SoFar<InputOf<Schema>>;
  }

  /** Whether the text so far is one whole value. */
  get isComplete(): boolean {
    if (this.#end !== undefined) return typeof this.#end === "string";
    return this.#halves.held === "" && this.#module.exports.parser_is_complete(this.#handle) === 1;
  }

  /** The JSON Pointers of the values that have not ended, from the outermost. All else is complete. */
  get openPaths(): string[] {
    return this.#tree.openPaths();
  }

  /** Calls the listener after each push, until the function that it gives is called. */
  subscribe(listener: () => void): () => void {
    return this.#listeners.add(listener);
  }

  /**
   * Ends the text, and gives its value as a copy of its own. Throws `ParseError` if the text is not whole and
   * valid, and a `JsofarError` with issues if the schema refuses it.
   */
  finish(): OutputOf<Schema> {
    this.#pushText(this.#halves.rest());
    if (this.#end === undefined) this.#take(this.#module.exports.parser_finish(this.#handle), "");
    if (this.#end === undefined) this.#endWith(this.#module.text());
    this.#report();
    const { value, issues } = validate(this.#options.schema, this.#end as string);
    if (issues) throw new JsofarError(issues.map((issue) => issue.message).join("; "), "refused", issues);
    return value as OutputOf<Schema>;
  }

  #pushInPieces(delta: unknown): void {
    demandData(delta);
    if (typeof this.#end === "string") throw new JsofarError("the parser has finished", "invalid_argument");
    if (typeof delta === "string") return this.#pushText(this.#halves.join(delta));
    this.#pushText(this.#halves.rest());
    for (const piece of pieces(delta)) {
      if (this.#end !== undefined) return;
      this.#module.writeBytes(piece);
      this.#take(this.#module.exports.parser_push_bytes(this.#handle, piece.length), "");
    }
  }

  #pushText(text: string): void {
    for (const piece of pieces(text)) {
      if (this.#end !== undefined) return;
      this.#module.writeText(piece);
      this.#take(this.#module.exports.parser_push(this.#handle, piece.length), piece);
    }
  }

  #take(step: Step, delta: string): void {
    if (step === Step.AppendTheDelta) return this.#tree.append(delta);
    if (step === Step.Nothing) return;
    const module = this.#module;
    module.startReading();
    this.#tree.apply(module);
    if (step !== Step.Failed) return;
    const [kind, message, path, offset] = [module.text(), module.text(), module.text(), module.text()];
    this.#endWith(new ParseError(message.replace(/ at byte \d+/, ` at offset ${offset}`), kind, path, Number(offset)));
  }

  #endWith(end: ParseError | string): void {
    this.#end = end;
    dropped.unregister(this.#tree);
    this.#module.exports.parser_free(this.#handle);
  }

  /** The place is shared, so changes keep their order even if the callback pushes or throws. */
  #deliver(changes: Change[]): void {
    while (this.#delivered < changes.length) this.#options.onChange?.(changes[this.#delivered++]);
    changes.length = this.#delivered = 0;
  }

  /** The caller's code runs only once the shared buffers have been read. */
  #report(): void {
    const { changes } = this.#tree;
    if (changes !== undefined) this.#deliver(changes);
    this.#listeners.notify();
    if (typeof this.#end === "object") throw this.#end;
  }
}
