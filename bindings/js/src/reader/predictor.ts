import { Halves } from "../text.js";
import type { Issue } from "../types.js";
import { validate } from "../validate.js";
import { Command, toJson } from "./session.js";
import { PredictedState } from "./state.js";
import type { Call, Mapping, PredictorOptions, Tools } from "./types.js";

type Key = string | number;

/**
 * Turns calls that start, grow and end into predicted state, and checks each at its end.
 *
 * A call is known by a key of your choice, such as its index or id. A method that gives an issue does so as
 * soon as the call is certain to be refused.
 */
export class Predictor<T extends Tools | undefined = undefined, const W extends string = never> extends PredictedState<T, undefined, W> {
  readonly #open = new Map<Key, Halves>();

  constructor(options: PredictorOptions<T, W> = {}) {
    super(false, options);
  }

  /** Uses this mapping for the calls that start from now on. */
  setMapping(mapping: Mapping): void {
    this.session.run(Command.SetMapping, JSON.stringify(mapping));
  }

  /** Opens a call. Use `setName` for a name that has not come yet. */
  start(key: Key, name = ""): Issue | null {
    const issue = this.#run(Command.Start, name, key);
    // A call of an undeclared tool has an issue at once, and is open all the same.
    if (issue === null || this.session.record<Call>(Command.Call, "", key)?.status === "streaming") this.#open.set(key, new Halves());
    return issue;
  }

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
   * Ends the response with the provider's finish reason, or with `null` if its stream broke. Gives every call that
   * was open, ready or refused as a `Reader` would have it. A refused call is rolled back.
   */
  end(reason: string | null | undefined): Call<T>[] {
    for (const key of this.#open.keys()) this.#flush(key);
    const keys = this.session.record<Key[]>(Command.End, toJson(reason ?? null)) ?? [];
    // No listener may see a call as committed before its validator has.
    const calls = keys.map((key) => this.#validated(key));
    this.listeners.notify();
    return calls;
  }

  /**
   * Ends a call whose arguments you know to be over, with the provider's final `text` if there is one. No text
   * at all means `{}`, so use `end` if the stream may have been cut off.
   */
  finish(key: Key, text?: string): Call<T> {
    this.#flush(key);
    this.session.run(text === undefined ? Command.Finish : Command.FinishWith, text, key);
    return this.#end(key);
  }

  /** Refuses a call, open or committed, and rolls its keys back. */
  reject(key: Key): Call<T> {
    this.session.run(Command.Reject, "", key);
    return this.#end(key);
  }

  /** Rejects every open call, as when a stream breaks. */
  abandonAll(): Call<T>[] {
    this.session.run(Command.AbandonAll);
    return [...this.#open.keys()].map((key) => this.#end(key));
  }

  /** Whether a call has started and not ended. @internal */
  isOpen(key: Key): boolean {
    return this.#open.has(key);
  }

  /** For a call that was ended through the session. @internal */
  protected forget(key: Key): void {
    this.#open.delete(key);
  }

  #flush(key: Key): void {
    const rest = this.#open.get(key)?.rest();
    if (rest) this.session.run(Command.Push, rest, key);
  }

  #run(command: Command, text: string, key: Key): Issue | null {
    const issue = this.session.record<Issue>(command, text, key);
    this.listeners.notify();
    return issue;
  }

  #end(key: Key): Call<T> {
    const call = this.#validated(key);
    this.listeners.notify();
    return call;
  }

  #validated(key: Key): Call<T> {
    this.forget(key);
    const call = { ...(this.session.record<Call>(Command.Call, "", key) as Call), id: String(key), arguments: null as unknown };
    const { value = null, issues } = call.status === "ready" ? validate(this.tools?.[call.name], JSON.parse(call.text)) : {};
    if (issues) this.session.run(Command.Reject, "", key);
    return (issues ? { ...call, status: "refused", issues } : { ...call, arguments: value }) as Call<T>;
  }
}
