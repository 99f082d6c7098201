import { JsofarError } from "../errors.js";
import { exactNumber, parseExactly } from "../integers.js";
import { Listeners } from "../listeners.js";
import { demandData } from "../text.js";
import { Tree } from "../tree.js";
import type { Change, InputOf, OutputOf, SoFar, Source, StandardSchema } from "../types.js";
import { demandValidator, refusal, validate } from "../validate.js";
import { Input } from "./input.js";
import { Machine } from "./machine.js";

const MIB = 1 << 20;

export interface ParserOptions<Schema, Whole extends string = never> {
  /** Gives the final verdict, and the types. */
  schema?: Schema;
  /** A member with one of these keys, at any depth, shows only once it is whole. Name a union's tag, so that it narrows. */
  wholeKeys?: readonly Whole[];
  /** Hears of each change, at the end of the push that made it. */
  onChange?: (change: Change) => void;
  /** Accepts raw line breaks in strings, trailing commas and a code fence. */
  lenient?: boolean;
  /** A repeated key is an error, unless the `"last"` value is to win. */
  duplicateKeys?: "reject" | "last";
  /** 127 by default, and at most 512. */
  maxDepth?: number;
  /** In UTF-8: 16 MiB by default, and at most 1,000 MiB. */
  maxTextBytes?: number;
}

const limit = (given: number | undefined, usual: number, most: number): number => ((given ?? -1) < 0 ? usual : Math.min(given as number, most) | 0);

function machineFor(tree: Tree, { lenient, duplicateKeys, maxDepth }: ParserOptions<unknown, string>): Machine {
  return new Machine(tree, Boolean(lenient), duplicateKeys === "last", limit(maxDepth, 127, 512));
}

/** Reads one JSON text a delta at a time, and gives a value that is never taken back. */
export class Parser<Schema extends StandardSchema | undefined = undefined, const Whole extends string = never>
  implements Source<SoFar<InputOf<Schema>, Whole> | undefined>
{
  readonly #listeners = new Listeners();
  readonly #options: ParserOptions<Schema, Whole>;
  readonly #tree: Tree;
  readonly #machine: Machine;
  readonly #input: Input;
  #delivered = 0;
  #hasFinished = false;
  #error: unknown = undefined;

  constructor(options: ParserOptions<Schema, Whole> = {}) {
    if (options.schema !== undefined) demandValidator(options.schema, "schema");
    this.#options = options;
    this.#tree = new Tree(options.wholeKeys);
    this.#tree.changes = options.onChange && [];
    this.#machine = machineFor(this.#tree, options);
    this.#input = new Input(this.#machine, limit(options.maxTextBytes, 16 * MIB, 1000 * MIB));
  }

  /** Reads the next piece, cut anywhere. Throws `ParseError` at the first impossible character. */
  push(delta: string | Uint8Array): void {
    demandData(delta);
    if (this.#hasFinished) throw new JsofarError("the parser has finished", "invalid_argument");
    if (this.#error === undefined) {
      try {
        if (typeof delta === "string") this.#input.pushString(delta);
        else this.#input.pushBytes(delta);
        this.#machine.show();
      } catch (error) {
        this.#error = error;
      }
    }
    this.#report();
  }

  /** The value so far, or `undefined` before it begins. The same objects and arrays grow, so do not change them. */
  get value(): SoFar<InputOf<Schema>, Whole> | undefined {
    return this.#tree.value as SoFar<InputOf<Schema>, Whole>;
  }

  /** The value so far, as one that never changes later. What has not changed is shared with earlier snapshots. */
  snapshot(): SoFar<InputOf<Schema>, Whole> | undefined {
    return this.#tree.snapshot() as SoFar<InputOf<Schema>, Whole>;
  }

  /** Whether the text so far is one whole value. */
  get isComplete(): boolean {
    return this.#error === undefined && !this.#input.holdsAHalf && this.#machine.isComplete;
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
   * Ends the text, and gives its value as a copy of its own, with a `BigInt` for an integer beyond 2^53. Throws
   * `ParseError` if the text is not whole and valid, and a `JsofarError` with issues if the schema refuses it.
   */
  finish(): OutputOf<Schema> {
    if (this.#error === undefined) {
      try {
        this.#input.endString();
        this.#machine.finish();
        this.#hasFinished = true;
      } catch (error) {
        this.#error = error;
      }
    }
    this.#report();
    const result = validate(this.#options.schema, this.#readAfresh());
    const { value, issues } = result instanceof Promise ? refusal("the validator is asynchronous, or has failed") : result;
    if (issues) throw new JsofarError(issues.map((issue) => issue.message).join("; "), "refused", issues);
    return value as OutputOf<Schema>;
  }

  /** What is acted on comes from the text, whatever has been done to the value that was shown. */
  #readAfresh(): unknown {
    const { text } = this.#input;
    if (!this.#options.lenient) return this.#machine.hasLongNumber ? parseExactly(text) : JSON.parse(text);
    const tree = new Tree();
    const machine = machineFor(tree, this.#options);
    machine.readNumber = exactNumber;
    machine.run(`${text} `);
    return tree.value;
  }

  /** The place is shared, so changes keep their order even if the callback pushes or throws. */
  #deliver(changes: Change[]): void {
    while (this.#delivered < changes.length) this.#options.onChange?.(changes[this.#delivered++]);
    changes.length = this.#delivered = 0;
  }

  #report(): void {
    const { changes } = this.#tree;
    if (changes !== undefined) this.#deliver(changes);
    this.#listeners.notify();
    if (this.#error !== undefined) throw this.#error;
  }
}
