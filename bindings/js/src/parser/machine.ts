// The core's state machine, for UTF-16. `test/differential.test.js` holds the two to the same values and errors.
//
// Each handler takes the index of the next unit in the delta, and gives the index after what it has read.

import { ParseError } from "../errors.js";
import { isHighSurrogate } from "../text.js";
import { type Frame, pointerStep, type Tree } from "../tree.js";

export const enum State {
  String, Backslash, UnicodeEscape, Number, Literal, Fence,
  Value, FirstElement, NextElement, FirstKey, NextKey, Colon, AfterElement, AfterMember, AfterRoot,
}
/** What the last unit of a number was. It may end after those up to `PositiveExponent`. */
const enum Part { Zero, Integer, Fraction, NegativeExponent, PositiveExponent, Minus, Point, E, ExponentMinus, ExponentPlus }
const enum Fence { None, Opening, Inside, Closing, Closed }
const enum Unit {
  Tab = 9, LineFeed = 10, Return = 13, Space = 32, Quote = 34, Plus = 43, Comma = 44, Minus = 45, Point = 46, Zero = 48, Nine = 57, Colon = 58,
  OpenBracket = 91, Backslash = 92, CloseBracket = 93, Backtick = 96, E = 101, F = 102, N = 110, T = 116, OpenBrace = 123, CloseBrace = 125,
  A = 97, B = 98, R = 114, U = 117, Slash = 47,
}

const EXPECTED = ["the rest of a number, or what follows it", "the rest of true, false or null", "a closing ```", "a value", "a value or ']'",
  "a value", "a key in double quotes or '}'", "a key in double quotes", "':'", "',' or ']'", "',' or '}'", "a closing ```"];
const OPENING = "```json";
/** The digits of a number that is no longer, and the power of ten that divides them, are both exact. */
const SHORT_NUMBER = 15;
const KEY_SLOTS = 64;

const isSpace = (unit: number): boolean => unit === Unit.Space || unit === Unit.LineFeed || unit === Unit.Return || unit === Unit.Tab;
const hex = (unit: number): string => unit.toString(16).padStart(4, "0");

/** A model's text for a message: short, and without control characters. */
function printable(text: string, most: number): string {
  const characters = [...text.slice(0, 2 * most + 1)];
  return (characters.length > most ? `${characters.slice(0, most).join("")}…` : text)
    .replace(/[^ -~\xa0-\uffff]/g, (control) => (control === "\n" ? "\\n" : `\\u${hex(control.charCodeAt(0))}`));
}

function unescaped(unit: number): string | undefined {
  switch (unit) {
    case Unit.N: return "\n";
    case Unit.Quote: return '"';
    case Unit.Backslash: return "\\";
    case Unit.T: return "\t";
    case Unit.R: return "\r";
    case Unit.Slash: return "/";
    case Unit.B: return "\b";
    case Unit.F: return "\f";
  }
}

function hexDigit(unit: number): number | undefined {
  if (unit >= Unit.Zero && unit <= Unit.Nine) return unit - Unit.Zero;
  if ((unit | 32) >= Unit.A && (unit | 32) <= Unit.F) return (unit | 32) - Unit.A + 10;
}

function nextPart(part: Part, unit: number): Part | undefined {
  if (unit >= Unit.Zero && unit <= Unit.Nine) {
    if (part === Part.Minus) return unit === Unit.Zero ? Part.Zero : Part.Integer;
    if (part <= Part.PositiveExponent) return part === Part.Zero ? undefined : part;
    return part === Part.Point ? Part.Fraction : part === Part.ExponentMinus ? Part.NegativeExponent : Part.PositiveExponent;
  }
  if (unit === Unit.Point && part <= Part.Integer) return Part.Point;
  if ((unit | 32) === Unit.E && part <= Part.Fraction) return Part.E;
  if (part === Part.E) return unit === Unit.Minus ? Part.ExponentMinus : unit === Unit.Plus ? Part.ExponentPlus : undefined;
}

export class Machine {
  state = State.Value;
  /** The caller's units before the delta. */
  offset = 0;
  /** How many more bytes than units the text has had in UTF-8. */
  extraBytes = 0;
  /** What has been read of a key, a number or a fence, or of a string since it was last shown. */
  text = "";
  /** Only such a number can have digits that `JSON.parse` loses. */
  hasLongNumber = false;
  readNumber: (literal: string) => unknown = Number;
  readonly #tree: Tree;
  readonly #lenient: boolean;
  readonly #letsKeysRepeat: boolean;
  readonly #maxDepth: number;
  #afterChild = State.AfterRoot;
  #inKey = false;
  #key = "";
  #part = Part.Minus;
  #exponent = 0;
  /** A number's digits as an integer, and what to divide that by, which has its sign. */
  #digits = 0;
  #divisor = 1;
  /** How many units of a literal, a fence, or the `\u` escapes of one character have been read. */
  #read = 0;
  #literal = "";
  /** The digits of those escapes. */
  #escaped = 0;
  /** Recent keys. An engine looks a new string up among all its names, but one that has been a key only once. */
  readonly #keys: string[] = new Array<string>(KEY_SLOTS).fill("");
  #fence = Fence.None;

  constructor(tree: Tree, lenient: boolean, letsKeysRepeat: boolean, maxDepth: number) {
    this.#tree = tree;
    this.#lenient = lenient;
    this.#letsKeysRepeat = letsKeysRepeat;
    this.#maxDepth = maxDepth;
  }

  get isComplete(): boolean {
    return this.state === State.AfterRoot && this.#fence !== Fence.Inside;
  }

  /** `show` must follow. Throws `ParseError`. */
  run(delta: string): void {
    for (let at = 0; at < delta.length; ) {
      const { state } = this;
      if (state === State.String) at = this.#string(delta, at);
      else if (state === State.Number) at = this.#number(delta, at);
      else if (state < State.Value) at = this.#inToken(delta.charCodeAt(at), at);
      else at = this.#betweenTokens(delta.charCodeAt(at), at);
    }
    this.offset += delta.length;
  }

  /** Gives the tree what an open string has gained. */
  show(): void {
    if (this.state > State.UnicodeEscape || this.#inKey) return;
    if (this.#tree.leaf === undefined) this.#tree.addLeaf(this.#key, this.text, true);
    else if (this.text !== "") this.#tree.append(this.text);
    this.text = "";
  }

  finish(): void {
    if (this.state === State.Number && this.#afterChild === State.AfterRoot && this.#part <= Part.PositiveExponent) this.#endNumber(0);
    if (!this.isComplete) this.fail("cut_off", `the text is cut off (expected ${this.#expected()})`);
  }

  fail(kind: string, reason: string, at = 0): never {
    this.show();
    const [path, offset] = [this.#pointer(), this.offset + at];
    throw new ParseError(`${reason} at offset ${offset}${path && `, in ${printable(path, 200)}`}`, kind, path, offset);
  }

  failSurrogate(at: number): never {
    this.fail("lone_surrogate", "half of a surrogate pair", at);
  }

  #string(delta: string, start: number): number {
    let at = start;
    let unit = 0;
    for (; at < delta.length; at++) {
      unit = delta.charCodeAt(at);
      if (unit < Unit.Space || unit === Unit.Quote || unit === Unit.Backslash) break;
      if (unit < 0x80) continue;
      if (unit >= 0xd800 && unit <= 0xdfff) {
        if ((delta.codePointAt(at) as number) <= 0xffff) break;
        at++;
      }
      this.extraBytes += unit < 0x800 ? 1 : 2;
    }
    this.text += at - start === delta.length ? delta : delta.slice(start, at);
    if (at === delta.length) return at;
    if (unit === Unit.Backslash) this.state = State.Backslash;
    else if (unit === Unit.Quote) this.#endString(at);
    else if (unit > Unit.Space) this.failSurrogate(at);
    else if (this.#lenient && isSpace(unit)) this.text += delta[at];
    else {
      const name = unit === Unit.LineFeed ? "newline" : unit === Unit.Tab ? "tab" : "control character";
      this.fail("control_character", `a raw ${name} (U+${hex(unit).toUpperCase()}) in a string`, at);
    }
    return at + 1;
  }

  #endString(at: number): void {
    if (!this.#inKey) {
      this.show();
      return this.#close();
    }
    const { text } = this;
    const slot = text === "" ? 0 : (text.length + 5 * text.charCodeAt(0) + 11 * text.charCodeAt(text.length - 1)) % KEY_SLOTS;
    const key = (this.#key = this.#keys[slot] === text ? this.#keys[slot] : (this.#keys[slot] = text));
    this.#inKey = false;
    this.text = "";
    this.state = State.Colon;
    if (!this.#letsKeysRepeat && Object.hasOwn((this.#tree.top as Frame).live, key)) {
      this.fail("duplicate_key", `the key "${printable(key, 80)}" is repeated`, at);
    }
  }

  #inToken(unit: number, at: number): number {
    if (this.state === State.Fence) return this.#inFence(String.fromCharCode(unit), at);
    if (this.state === State.UnicodeEscape) this.#unicodeEscape(unit, at);
    else if (this.state === State.Literal) {
      if (unit !== this.#literal.charCodeAt(this.#read)) this.#failUnit(unit, at);
      if (++this.#read === this.#literal.length) this.#close();
    } else if (unit === Unit.U) {
      this.state = State.UnicodeEscape;
      this.#read = 2;
      this.#escaped = 0;
    } else {
      this.text += unescaped(unit) ?? this.#failUnit(unit, at, "invalid_escape");
      this.state = State.String;
    }
    return at + 1;
  }

  /** Reads `\uXXXX`, or the twelve units of a pair. */
  #unicodeEscape(unit: number, at: number): void {
    const read = ++this.#read;
    if (read === 7 || read === 8) {
      if (unit !== (read === 7 ? Unit.Backslash : Unit.U)) this.failSurrogate(at);
      return;
    }
    const escaped = (this.#escaped = (this.#escaped << 4) | (hexDigit(unit) ?? this.#failUnit(unit, at, "invalid_escape")));
    // The first two digits decide whether it is the low half of a pair.
    const isLow = (escaped & 0xfc) === 0xdc;
    if (read === 4 ? isLow : read === 9 ? (escaped & 0xf) !== 0xd : read === 10 && !isLow) this.failSurrogate(at);
    if (read === 12) this.text += String.fromCharCode(escaped >>> 16, escaped & 0xffff);
    else if (read === 6 && !isHighSurrogate(escaped)) this.text += String.fromCharCode(escaped);
    else return;
    this.state = State.String;
  }

  #number(delta: string, start: number): number {
    let at = start;
    for (; at < delta.length; at++) {
      const unit = delta.charCodeAt(at);
      const part = nextPart(this.#part, unit);
      if (part === undefined) break;
      if (part <= Part.Fraction) this.#digits = this.#digits * 10 + (unit - Unit.Zero);
      if (part === Part.Fraction) this.#divisor *= 10;
      if (part === Part.PositiveExponent || part === Part.ExponentPlus) this.#checkExponent(part, unit, this.text + delta.slice(start, at + 1), at);
      this.#part = part;
    }
    this.text += delta.slice(start, at);
    if (at === delta.length) return at;
    // A number shows only once a unit that may follow it proves it over.
    const unit = delta.charCodeAt(at);
    const after = this.#afterChild;
    const mayFollow = after === State.AfterRoot
      ? unit === Unit.Backtick && this.#fence === Fence.Inside
      : unit === Unit.Comma || unit === (after === State.AfterElement ? Unit.CloseBracket : Unit.CloseBrace);
    if (this.#part > Part.PositiveExponent || !(mayFollow || isSpace(unit))) this.#failUnit(unit, at, "invalid_number");
    this.#endNumber(at);
    return at;
  }

  /** More digits can only raise a positive exponent, so an overflow is certain. It soon stops changing, which keeps this linear. */
  #checkExponent(part: Part, unit: number, literal: string, at: number): void {
    const before = part === this.#part ? this.#exponent : -1;
    this.#exponent = Math.min(Math.max(before, 0) * 10 + unit - Unit.Zero, 1 << 30);
    if (this.#exponent !== before) this.#checkRange(Number(part === Part.ExponentPlus ? `${literal}0` : literal), at);
  }

  #checkRange(number: number, at: number): void {
    if (!Number.isFinite(number)) this.fail("number_out_of_range", "a number beyond the range of f64", at);
  }

  #endNumber(at: number): void {
    const isShort = this.#part <= Part.Fraction && this.text.length <= SHORT_NUMBER;
    this.hasLongNumber ||= !isShort;
    const number = isShort ? this.#digits / this.#divisor : this.readNumber(this.text);
    if (!isShort) this.#checkRange(Number(number), at);
    this.#tree.addLeaf(this.#key, number, false);
    this.text = "";
    this.state = this.#afterChild;
  }

  #betweenTokens(unit: number, at: number): number {
    const { state } = this;
    if (isSpace(unit)) return at + 1;
    if (state === State.AfterRoot) {
      return unit === Unit.Backtick && this.#fence === Fence.Inside ? this.#startFence(Fence.Closing, at) : this.#failUnit(unit, at, "trailing_text");
    }
    const inArray = this.#afterChild === State.AfterElement;
    if (unit === (inArray ? Unit.CloseBracket : Unit.CloseBrace) && state !== State.Value && state !== State.Colon) {
      if (!this.#lenient && (state === State.NextElement || state === State.NextKey)) {
        this.fail("unexpected_byte", `a trailing comma before '${inArray ? "]" : "}"}'`, at);
      }
      this.#close();
    } else if (state <= State.NextElement) return this.#startValue(unit, at);
    else if (state <= State.NextKey && unit === Unit.Quote) {
      this.#inKey = true;
      this.state = State.String;
    } else if (state === State.Colon && unit === Unit.Colon) this.state = State.Value;
    else if (state > State.Colon && unit === Unit.Comma) this.state = inArray ? State.NextElement : State.NextKey;
    else this.#failUnit(unit, at);
    return at + 1;
  }

  #startValue(unit: number, at: number): number {
    if (unit === Unit.Quote) this.state = State.String;
    else if (unit === Unit.Minus || (unit >= Unit.Zero && unit <= Unit.Nine)) {
      this.state = State.Number;
      this.#part = Part.Minus;
      this.#digits = 0;
      this.#divisor = unit === Unit.Minus ? -1 : 1;
      if (unit !== Unit.Minus) return at;
      this.text = "-";
    } else if (unit === Unit.OpenBrace || unit === Unit.OpenBracket) {
      if (this.#tree.frames.length >= this.#maxDepth) this.fail("depth_limit", `nesting is over the limit of ${this.#maxDepth} (max_depth)`, at);
      const isArray = unit === Unit.OpenBracket;
      this.#tree.addContainer(this.#key, isArray);
      this.state = isArray ? State.FirstElement : State.FirstKey;
      this.#afterChild = isArray ? State.AfterElement : State.AfterMember;
    } else if (unit === Unit.T || unit === Unit.F || unit === Unit.N) {
      const value = unit === Unit.N ? null : unit === Unit.T;
      this.#tree.addLeaf(this.#key, value, true);
      this.#literal = value === null ? "null" : value ? "true" : "false";
      this.#read = 1;
      this.state = State.Literal;
    } else if (unit === Unit.Backtick && this.#lenient && this.#afterChild === State.AfterRoot && this.#fence === Fence.None) {
      return this.#startFence(Fence.Opening, at);
    } else this.#failUnit(unit, at);
    return at + 1;
  }

  #close(): void {
    this.#tree.close();
    const { top } = this.#tree;
    this.state = this.#afterChild = top === undefined ? State.AfterRoot : top.isArray ? State.AfterElement : State.AfterMember;
  }

  #startFence(fence: Fence, at: number): number {
    this.state = State.Fence;
    this.#fence = fence;
    this.#read = 0;
    return at;
  }

  #inFence(character: string, at: number): number {
    const [read, isOpening] = [this.#read, this.#fence === Fence.Opening];
    if (character.toLowerCase() === OPENING[read]) {
      this.#read++;
      if (!isOpening && read === 2) [this.state, this.#fence] = [State.AfterRoot, Fence.Closed];
      return at + 1;
    }
    // Any other letter or digit could as well belong to the name of a language.
    if (!((read === 3 || read === OPENING.length) && ' \n\r\t{["'.includes(character))) this.#failUnit(character.charCodeAt(0), at);
    [this.state, this.#fence] = [State.Value, Fence.Inside];
    return at;
  }

  #failUnit(unit: number, at: number, kind = "unexpected_byte"): never {
    const found = unit === Unit.Backtick && this.state === State.Value && this.#afterChild === State.AfterRoot ? "a Markdown code fence ('`')"
      : unit > 0x7f ? "a non-ASCII byte"
      : unit < Unit.Space || unit === 0x7f ? `U+${hex(unit).toUpperCase()}`
      : `'${String.fromCharCode(unit)}'`;
    const reason = kind === "unexpected_byte" ? `expected ${this.#expected()}, found ${found}`
      : kind === "trailing_text" ? `${found} after the end of the value`
      : `an ${kind.replace("_", " ")} with ${found}`;
    this.fail(kind, reason, at);
  }

  #expected(): string {
    if (this.state < State.Number) return `the rest of a ${this.#inKey ? "key" : "string"}`;
    return this.#fence === Fence.Opening ? "``` or ```json, then a value" : EXPECTED[this.state - State.Number];
  }

  /** That of the open value, or of a child that is due. */
  #pointer(): string {
    const { state } = this;
    const { top, leaf, frames } = this.#tree;
    if (top === undefined || leaf !== undefined) return this.#tree.path();
    const isDue = state === State.Number || state === State.Colon || (state >= State.Value && state <= State.NextElement);
    return this.#tree.path(frames.length - 1) + (isDue ? pointerStep(top.isArray ? top.size : this.#key) : "");
  }
}
