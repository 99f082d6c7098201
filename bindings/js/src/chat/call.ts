// One call of a chat, across the connections that tell of it.

import { Parser, type ParserOptions } from "../parser/parser.js";

export type InputOptions<Whole extends string = string> = Pick<ParserOptions<undefined, Whole>, "wholeKeys" | "maxDepth" | "maxTextBytes">;

/** Its id is not enough to tell it by, since some providers give one to many calls. */
export class Call {
  /** None until the call begins. Once it is past, its id means another call. */
  age: "current" | "past" | undefined;
  /** Why it will not run, as far as is known. More of it, or its result, may still come. */
  failure: "malformed" | "cut" | "disowned" | undefined;
  /** The connection that is writing it, or `"stored"` if only a stored message has told of it. */
  writer: object | "stored" | undefined;
  /** The text that the SDK has not had. */
  unsent = "";
  /** The input as the SDK has it, once it has ended. */
  ended: { input: unknown } | undefined;
  /** Free text is a string. There is none while the start of the text is unknown. */
  #input: Parser<undefined, string> | string | undefined;
  #mayBeText = false;

  constructor(readonly options: InputOptions) {}

  get hasItsStart(): boolean {
    return this.#input !== undefined || this.ended !== undefined;
  }

  /** Older servers name no encoding for free text. It is then told by its first character, as arguments are an object. */
  begin(encoding: string | undefined): void {
    this.#input = encoding === "text" ? "" : new Parser(this.options);
    this.#mayBeText = encoding === undefined;
    [this.ended, this.failure, this.unsent] = [undefined, undefined, ""];
  }

  /** Takes the text that the SDK had before this transport heard of the call. */
  beginWith(text: string, encoding: string | undefined): void {
    const { failure, unsent } = this;
    this.begin(encoding ?? (text === "" ? "json" : undefined));
    this.#read(text + unsent);
    [this.failure, this.unsent] = [this.failure ?? failure, unsent];
  }

  push(delta: string): void {
    if (this.failure === "cut") this.failure = undefined;
    this.unsent += delta;
    this.#read(delta);
  }

  end(input: unknown): void {
    if (typeof this.#input === "string" || typeof input === "string" || !this.#input?.isComplete) this.#input = undefined;
    [this.ended, this.failure] = [{ input }, undefined];
  }

  snapshot(): unknown {
    if (this.failure) return undefined;
    return typeof this.#input === "object" ? this.#input.snapshot() : (this.#input ?? this.ended?.input);
  }

  get openPaths(): string[] {
    if (this.failure || this.#input === undefined) return [];
    return typeof this.#input === "string" ? [""] : this.#input.openPaths;
  }

  #read(delta: string): void {
    if (this.#mayBeText && /\S/.test(delta)) {
      this.#mayBeText = false;
      if (!/^\s*[{[]/.test(delta)) this.#input = "";
    }
    try {
      if (typeof this.#input === "string") this.#input += delta;
      else if (!this.failure) this.#input?.push(delta);
    } catch {
      this.failure = "malformed";
    }
  }
}
