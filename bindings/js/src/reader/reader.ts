import { Halves } from "../module.js";
import type { StandardSchema } from "../types.js";
import { demandValidator, validate } from "../validate.js";
import { messagesFrom, resultRecord } from "./next-request.js";
import { toJson } from "./session.js";
import { PredictedState } from "./state.js";
import { itemsOf, type Met, payloadOf } from "./streams.js";
import type { Call, ReaderOptions, ResumePoint, StateOf, Stream, Tools, Turn, TurnEvent } from "./types.js";

/** Reads one response of any provider or framework into predicted state and a `Turn`. It does no I/O. */
export class Reader<T extends Tools | undefined = undefined, A extends StandardSchema | undefined = undefined> extends PredictedState<T, A> {
  readonly #answerSchema: A | undefined;
  readonly #cancelled = new AbortController();
  readonly #met: Met = {};
  readonly #halves = new Halves();
  /** The validated value of each ready call by its step, and of the answer by `null`. */
  readonly #values = new Map<number | null, unknown>();

  constructor({ answerSchema, ...options }: ReaderOptions<T, A> = {}) {
    super(true, { ...options, answer: options.answer ?? (answerSchema && "answer") } as typeof options);
    if (answerSchema !== undefined) demandValidator(answerSchema, "answerSchema");
    this.#answerSchema = answerSchema;
  }

  /** Reads the next piece of the body, cut anywhere. Only a response past a limit throws. */
  push(body: string | Uint8Array): void {
    this.#run("push", typeof body === "string" ? this.#halves.join(body) : body);
  }

  /** Reads one event: an SDK's object, or its JSON text. A whole response is one event too. */
  pushEvent(event: unknown): void {
    this.#run("pushEvent", payloadOf(event, this.#met));
  }

  /** Reads a stream to its end, and gives the final turn. If the stream throws, the state is rolled back first. */
  async read(stream: Stream): Promise<Turn<T, A>> {
    for await (const step of this.#steps(stream)) void step;
    return this.turn;
  }

  /** As `read`, but yields a snapshot whenever the state has changed. Leaving the loop cancels the turn. */
  async *follow(stream: Stream): AsyncGenerator<StateOf<T, A>> {
    let shown = this.snapshot();
    for await (const step of this.#steps(stream)) {
      void step;
      if (shown !== (shown = this.snapshot())) yield shown;
    }
  }

  /** As `follow`, but yields each event, with the model's text and thinking. */
  async *followEvents(stream: Stream): AsyncGenerator<TurnEvent<T>> {
    for await (const step of this.#steps(stream)) {
      void step;
      yield* this.events();
    }
  }

  /** What has happened since the last call. */
  events(): TurnEvent<T>[] {
    const events = this.session.record<TurnEvent<T>[]>("events") ?? [];
    return events.map((event) => ("call" in event ? { ...event, call: this.#withArguments(event.call) } : event));
  }

  /** A copy of the turn so far, at the cost of its size. */
  get turn(): Turn<T, A> {
    const turn = this.session.record<Turn<T, A>>("turn") as Turn<T, A>;
    const answer = turn.answer && { ...turn.answer, value: turn.answer.status === "ready" ? this.#values.get(null) : null };
    return { ...turn, answer, calls: turn.calls.map((call) => this.#withArguments(call)) } as Turn<T, A>;
  }

  /** Declares the body over, and gives the final turn. */
  finish(): Turn<T, A> {
    this.#run("finish");
    return this.turn;
  }

  /** Finishes a response that failed outside its body, such as by a time-out. */
  fail(message: string): Turn<T, A> {
    this.#run("fail", message);
    return this.turn;
  }

  /** Finishes a response that you want no more of, and stops any stream that is being read. */
  cancel(): Turn<T, A> {
    this.#cancelled.abort();
    this.#run("cancel");
    return this.turn;
  }

  /** Refuses a call because the user said no, even while it streams. The model is told the reason. Gives the turn anew. */
  decline(callId: string, reason: string): Turn<T, A> {
    this.#run("decline", reason, callId);
    return this.turn;
  }

  /** Rolls a ready call's keys back, as when its tool fails. The call stays ready; `decline` refuses one. */
  rollBack(callId: string): void {
    this.#run("rollBack", "", callId);
  }

  /** @deprecated Use `rollBack`. */
  reject(callId: string): void {
    this.rollBack(callId);
  }

  /** Readies the reader for a new connection to the same response; `null` if it cannot be resumed. */
  resume(): ResumePoint | null {
    const point = this.session.record<ResumePoint>("resume");
    if (point) this.#halves.rest();
    return point;
  }

  /** The messages to append to the conversation, in the provider's own form. Throws for a framework's stream. */
  history<Message = unknown>(): Message[] {
    return messagesFrom(this.session.run("history"), !!this.#met.bytes);
  }

  /**
   * The messages that follow the history, from each ready call's id and result. A result is text, a value to
   * send as JSON, or an `Error` for a tool that failed. It may also be a `ToolImage`, or a list of texts and those.
   * A refused call is answered with its issues.
   */
  toolResults<Message = unknown>(results: Iterable<readonly [id: string, result: unknown]>): Message[] {
    return messagesFrom(this.session.run("toolResults", toJson(Array.from(results, resultRecord))), !!this.#met.objects);
  }

  /** Pauses after each item, and after the end. */
  async *#steps(promised: Stream): AsyncGenerator<void> {
    try {
      const stream = await promised;
      for await (const item of itemsOf(stream, this.#cancelled.signal)) {
        if (this.#cancelled.signal.aborted) break;
        if (typeof item === "string" || ArrayBuffer.isView(item)) this.push(item as string | Uint8Array);
        else this.pushEvent(item);
        yield;
      }
      if ("ok" in stream && !stream.ok) this.#run("fail", `the server answered with status ${stream.status}`);
      yield this.#run("finish");
    } catch (error) {
      yield this.#run("fail", `the stream failed with ${error instanceof Error ? error.name : "an error"}`);
      throw error;
    } finally {
      this.#run("cancel");
    }
  }

  /** What has become ready is held to its validator before anyone sees it. */
  #run(command: string, payload?: string | Uint8Array, callId?: string): void {
    try {
      this.session.run(command, payload, callId);
    } finally {
      for (const [step, name, text] of this.session.record<[number | null, string, string][]>("newlyReady") ?? []) {
        const { value, issues } = step === null ? validate(this.#answerSchema, text) : validate(this.tools?.[name], text);
        if (issues) this.session.run("refuse", toJson(issues.map(({ code, path, detail }) => [code, path, detail])), step);
        else this.#values.set(step, value);
      }
      this.listeners.notify();
    }
  }

  #withArguments(call: Call<T>): Call<T> {
    const { step } = call as Call<T> & { step: number };
    return { ...call, arguments: call.status === "ready" ? this.#values.get(step) : null } as Call<T>;
  }
}
