import { Halves } from "../text.js";
import type { StandardSchema } from "../types.js";
import { demandValidator, validate } from "../validate.js";
import { messagesFrom, resultRecord } from "./next-request.js";
import { Command, toJson } from "./session.js";
import { PredictedState } from "./state.js";
import { itemsOf, type Met, payloadOf } from "./streams.js";
import type { Call, NextRequest, ReaderOptions, ResumePoint, StateOf, Stream, Tools, Turn, TurnEvent } from "./types.js";

/** How many members `follow` may copy for each item of a stream, and how long it may keep a change to itself. */
const MEMBERS_PER_ITEM = 16;
const LONGEST_WAIT_MS = 100;

/** Reads one response of any provider or framework into predicted state and a `Turn`. It does no I/O. */
export class Reader<T extends Tools | undefined = undefined, A extends StandardSchema | undefined = undefined, const W extends string = never>
  extends PredictedState<T, A, W>
  implements NextRequest
{
  readonly #answerSchema: A | undefined;
  #cancelled: AbortController | undefined;
  #isCancelled = false;
  readonly #met: Met = {};
  readonly #halves = new Halves();
  /** The validated value of each ready call by its step, and of the answer by `null`. */
  readonly #values = new Map<number | null, unknown>();

  constructor({ answerSchema, ...options }: ReaderOptions<T, A, W> = {}) {
    super(true, { ...options, answer: options.answer ?? (answerSchema && "answer") } as typeof options);
    if (answerSchema !== undefined) demandValidator(answerSchema, "answerSchema");
    this.#answerSchema = answerSchema;
  }

  /** Reads the next piece of the body, cut anywhere. Only a response past a limit throws. */
  push(body: string | Uint8Array): void {
    this.#run(Command.Push, typeof body === "string" ? this.#halves.join(body) : body);
  }

  /** Reads one event: an SDK's object, or its JSON text. A whole response is one event too. */
  pushEvent(event: unknown): void {
    this.#run(Command.PushEvent, payloadOf(event, this.#met));
  }

  /** Reads a stream to its end, and gives the final turn. If the stream throws, the state is rolled back first. */
  async read(stream: Stream): Promise<Turn<T, A> & NextRequest> {
    for await (const step of this.#steps(stream)) void step;
    return this.turn;
  }

  /**
   * As `read`, but yields a snapshot whenever the state has changed. Leaving the loop cancels the turn.
   *
   * A snapshot copies the open arrays and objects. Once those are long, changes that come within a tenth of a
   * second may share one, so that the whole loop stays linear.
   */
  async *follow(stream: Stream): AsyncGenerator<StateOf<T, A, W>> {
    const steps = this.#steps(stream);
    let [shown, debt] = [this.snapshot(), 0];
    let next: Promise<IteratorResult<boolean>> | undefined;
    let due: Promise<undefined> | undefined;
    let timer: ReturnType<typeof setTimeout> | undefined;
    try {
      for (;;) {
        next ??= steps.next();
        const step = await (due ? Promise.race([next, due]) : next);
        if (step?.done) return;
        if (step) next = undefined;
        if (step?.value === false && (debt -= MEMBERS_PER_ITEM) > 0) {
          due ??= new Promise((resolve) => (timer = setTimeout(() => resolve(undefined), LONGEST_WAIT_MS)));
          continue;
        }
        if (due) clearTimeout(timer);
        const earlier = shown;
        [shown, debt, due] = [this.snapshot(), this.width, undefined];
        if (shown !== earlier) yield shown;
      }
    } finally {
      clearTimeout(timer);
      // A step that waits for its item cannot be left, only stopped.
      if (next && !this.session.isFreed) this.#stop();
      const left = steps.return(undefined);
      await (next ? void left.catch(() => {}) : left);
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
    const events = this.session.record<TurnEvent<T>[]>(Command.Events) ?? [];
    return events.map((event) => ("call" in event ? { ...event, call: this.#withArguments(event.call) } : event));
  }

  /** A copy of the turn so far, at the cost of its size. */
  get turn(): Turn<T, A> & NextRequest {
    const turn = this.session.record<Turn<T, A>>(Command.Turn) as Turn<T, A>;
    const answer = turn.answer && { ...turn.answer, value: turn.answer.status === "ready" ? this.#values.get(null) : null };
    const copy = { ...turn, answer, calls: turn.calls.map((call) => this.#withArguments(call)) };
    // They are not enumerable, so that a turn stays plain data.
    const methods = { history: { value: this.history.bind(this) }, toolResults: { value: this.toolResults.bind(this) } };
    return Object.defineProperties(copy, methods) as Turn<T, A> & NextRequest;
  }

  /** Declares the body over, and gives the final turn. */
  finish(): Turn<T, A> & NextRequest {
    this.#run(Command.Finish);
    return this.turn;
  }

  /** Finishes a response that failed outside its body, such as by a time-out. */
  fail(message: string): Turn<T, A> & NextRequest {
    this.#run(Command.Fail, message);
    return this.turn;
  }

  /** Finishes a response that you want no more of, and stops any stream that is being read. */
  cancel(): Turn<T, A> & NextRequest {
    this.#stop();
    return this.turn;
  }

  /** Refuses a call because the user said no, even while it streams. The model is told the reason. Gives the turn anew. */
  decline(callId: string, reason: string): Turn<T, A> & NextRequest {
    this.#run(Command.Decline, reason, callId);
    return this.turn;
  }

  /** Rolls a ready call's keys back, as when its tool fails. The call stays ready; `decline` refuses one. */
  rollBack(callId: string): void {
    this.#run(Command.RollBack, "", callId);
  }

  /** @deprecated Use `rollBack`. */
  reject(callId: string): void {
    this.rollBack(callId);
  }

  /** Readies the reader for a new connection to the same response; `null` if it cannot be resumed. */
  resume(): ResumePoint | null {
    const point = this.session.record<ResumePoint>(Command.Resume);
    if (point) this.#halves.rest();
    return point;
  }

  history<Message = unknown>(): Message[] {
    return messagesFrom(this.session.run(Command.History), !!this.#met.bytes);
  }

  toolResults<Message = unknown>(results: Iterable<readonly [id: string, result: unknown]>): Message[] {
    return messagesFrom(this.session.run(Command.ToolResults, toJson(Array.from(results, resultRecord))), !!this.#met.objects);
  }

  /** Also stops any stream that is being read. */
  override dispose(): void {
    if (!this.session.isFreed && !this.session.module.hasTrapped) this.#stop();
    super.dispose();
  }

  #stop(): void {
    this.#cancelled?.abort();
    this.#isCancelled = true;
    this.#run(Command.Cancel);
  }

  /** Pauses after each item, and after the end. It says whether that has come. */
  async *#steps(promised: Stream): AsyncGenerator<boolean> {
    try {
      const stream = await promised;
      for await (const item of itemsOf(stream, (this.#cancelled ??= new AbortController()).signal)) {
        if (this.#isCancelled) break;
        if (typeof item === "string" || ArrayBuffer.isView(item)) this.push(item as string | Uint8Array);
        else this.pushEvent(item);
        yield false;
      }
      if (this.session.isFreed) return;
      if ("ok" in stream && !stream.ok) this.#run(Command.Fail, `the server answered with status ${stream.status}`);
      this.#run(Command.Finish);
      yield true;
    } catch (error) {
      this.#run(Command.Fail, `the stream failed with ${error instanceof Error ? error.name : "an error"}`);
      yield true;
      throw error;
    } finally {
      if (!this.session.isFreed) this.#run(Command.Cancel);
    }
  }

  /** What has become ready is held to its validator before anyone sees it. */
  #run(command: Command, payload?: string | Uint8Array, callId?: string): void {
    let ready: string | undefined;
    try {
      ready = this.session.run(command, payload, callId);
    } finally {
      ready ??= this.session.run(Command.NewlyReady);
      if (ready !== "") this.#validate(JSON.parse(ready) as [number | null, string, string][]);
      this.listeners.notify();
    }
  }

  #validate(ready: [step: number | null, tool: string, text: string][]): void {
    for (const [step, tool, text] of ready) {
      const { value, issues } = validate(step === null ? this.#answerSchema : this.tools?.[tool], JSON.parse(text));
      if (issues) this.session.run(Command.Refuse, toJson(issues.map(({ code, path, detail }) => [code, path, detail])), step);
      else this.#values.set(step, value);
    }
  }

  #withArguments(call: Call<T>): Call<T> {
    const { step } = call as Call<T> & { step: number };
    return { ...call, arguments: call.status === "ready" ? this.#values.get(step) : null } as Call<T>;
  }
}
