import { parsedLiteral, stringifyExactly } from "../integers.js";
import { Halves } from "../text.js";
import type { Issue } from "../types.js";
import { Command, Kind } from "./protocol.js";
import { toJson } from "./session.js";
import { PredictedState } from "./state.js";
import type { PredictorOptions, ToolCall, Tools } from "./types.js";

type Key = string | number;

/**
 * Turns calls that start, grow and end into predicted state, and checks each at its end.
 *
 * A call is known by a key of your choice, such as its index or id. A method that gives an issue does so as
 * soon as the call is certain to be refused.
 */
export class Predictor<T extends Tools | undefined = undefined, const W extends string = never> extends PredictedState<T, undefined, W> {
  readonly #open = new Map<Key, Halves>();
  readonly #pending = new Set<Key>();
  /** The calls that were pending, until `settled` gives them. */
  readonly #late: ToolCall<T>[] = [];

  constructor(options: PredictorOptions<T, W> = {}) {
    super(Kind.Predictor, options);
  }

  /** Opens a call of the tool with this name. Use `setName` for a name that has not come yet. */
  start(key: Key, name = ""): Issue | null {
    const issue = this.session.record<Issue>(Command.Start, name, key);
    // A call of an undeclared tool has an issue at once, and is open all the same.
    if (issue === null || this.#call(key)?.status === "streaming") this.#open.set(key, new Halves());
    this.changed();
    return issue;
  }

  /** Gives an open call its tool's name. */
  setName(key: Key, name: string): Issue | null {
    return this.#run(Command.SetName, name, key);
  }

  /** Reads more of a call's arguments. */
  push(key: Key, delta: string): Issue | null {
    if (typeof delta !== "string") throw new TypeError("expected a string");
    return this.#run(Command.Push, this.#open.get(key)?.join(delta) ?? delta, key);
  }

  /** As `push`, for a library that hands over all the text so far. */
  pushSoFar(key: Key, text: string): Issue | null {
    return this.#run(Command.PushSoFar, new Halves().join(text), key);
  }

  /**
   * Takes a call's whole arguments as a server or a library has parsed them. Those may be a repair of text that
   * was cut off, so `end` trusts them less than text that is whole.
   */
  pushParsed(key: Key, value: object): Issue | null {
    const text: string | undefined = stringifyExactly(value, parsedLiteral);
    if (text === undefined) throw new TypeError("expected a value that JSON can hold");
    this.#open.get(key)?.rest();
    return this.#run(Command.PushParsed, text, key);
  }

  /**
   * Ends the response with the provider's finish reason, or with `null` if its stream broke. Gives every call that
   * was open, as a `Reader` would have it. A refused call is rolled back, and `settled` gives a pending one anew.
   */
  end(reason: string | null | undefined): ToolCall<T>[] {
    for (const key of this.#open.keys()) this.#flush(key);
    return this.#give(this.session.record<Key[]>(Command.End, toJson(reason ?? null)) ?? []);
  }

  /** Ends a call whose arguments you know to be over. No text at all means `{}`, so use `end` if the stream may have been cut off. */
  finish(key: Key): ToolCall<T> {
    this.#flush(key);
    this.session.run(Command.Finish, "", key);
    return this.#give([key])[0];
  }

  /** Refuses a call, whether it is open, pending or committed, and rolls its keys back. */
  reject(key: Key): ToolCall<T> {
    this.session.run(Command.Reject, "", key);
    return this.#give([key])[0];
  }

  /** Waits for the validators of the pending calls, and gives those calls, ready or refused. Each is given once. */
  async settled(): Promise<ToolCall<T>[]> {
    await this.untilSettled();
    return this.#late.splice(0);
  }

  /** @internal */
  protected override get isPending(): boolean {
    return this.#pending.size > 0 && this.session.isUsable;
  }

  /** @internal */
  protected override heardLate(): void {
    for (const key of this.session.isUsable ? [...this.#pending] : []) {
      const call = this.#take(key);
      if (call.status !== "pending") this.#late.push(call);
    }
    super.heardLate();
  }

  #flush(key: Key): void {
    const rest = this.#open.get(key)?.rest();
    if (rest) this.session.run(Command.Push, rest, key);
  }

  #run(command: Command, text: string, key: Key): Issue | null {
    const issue = this.session.record<Issue>(command, text, key);
    this.changed();
    return issue;
  }

  #give(keys: Key[]): ToolCall<T>[] {
    this.validate(this.session.run(Command.NextPending));
    const calls = keys.map((key) => this.#take(key));
    this.changed();
    return calls;
  }

  /** Nothing is kept here of a call that has its verdict. */
  #take(key: Key): ToolCall<T> {
    const call = this.withArguments({ ...(this.#call(key) as ToolCall<T>), id: String(key) });
    this.#open.delete(key);
    this.validation.values.delete(call.step);
    if (call.status === "pending") this.#pending.add(key);
    else this.#pending.delete(key);
    return call;
  }

  #call(key: Key): ToolCall<T> | null {
    return this.session.record<ToolCall<T>>(Command.Call, "", key);
  }
}
