import { parseExactly } from "../integers.js";
import { Halves } from "../text.js";
import type { StandardSchema } from "../types.js";
import { nextRequestOf } from "./next-request.js";
import { Command, Kind } from "./protocol.js";
import { PredictedState } from "./state.js";
import { Feed, type Met, payloadOf, signsOf } from "./streams.js";
import type { ReaderOptions, ResumePoint, StateOf, Stream, Tools, Turn, TurnEvent } from "./types.js";

/** How many members `follow` may copy for each item of a stream, and how long it may keep a change to itself. */
const MEMBERS_PER_ITEM = 16;
const LONGEST_WAIT_MS = 100;

/** Waits for work that needs no I/O. Any other goes on alone, since it may never end. */
function briefly(work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve);
    void work.then(() => (clearTimeout(timer), resolve()));
  });
}

/** Reads one response of any provider or framework into predicted state and a `Turn`. It does no I/O. */
export class Reader<T extends Tools | undefined = undefined, A extends StandardSchema | undefined = undefined, const W extends string = never> extends PredictedState<T, A, W> {
  #isCancelled = false;
  /** Whether a verdict or `cancel` has come since a stream's loop last paused, and how to end that loop's wait. */
  #hasNews = false;
  #interrupt: (() => void) | undefined;
  /** The streams that are being read. */
  readonly #feeds = new Set<Feed>();
  /** The turn as it was when the reader was disposed of. */
  #lastTurn: Turn<T, A> | undefined;
  readonly #met: Met = {};
  readonly #halves = new Halves();

  constructor(options: ReaderOptions<T, A, W> = {}) {
    super(Kind.Reader, { ...options, answer: options.answer ?? (options.answerSchema && "answer") });
  }

  /** Reads the next piece of the body, cut anywhere. Only a response past a limit throws. */
  push(body: string | Uint8Array): void {
    this.act(Command.Push, typeof body === "string" ? this.#halves.join(body) : body);
  }

  /** Reads one event: an SDK's object, or its JSON text. A whole response is one event too. */
  pushEvent(event: unknown): void {
    this.act(Command.PushEvent, payloadOf(event, this.#met));
  }

  /**
   * Reads a stream to its end, waits for the validators, and gives the turn. If the stream throws, the state is
   * rolled back first. After one that throws or stops short, `resume` may go on.
   */
  async read(stream: Stream): Promise<Turn<T, A>> {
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
    let isLeft = false;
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
        [shown, debt, due] = [this.snapshot(), this.snapshotCost, undefined];
        isLeft = true;
        if (shown !== earlier) yield shown;
        isLeft = false;
      }
    } finally {
      clearTimeout(timer);
      // A step that waits for its item cannot be left, only stopped.
      if (isLeft) this.#stop();
      await steps.return(undefined);
    }
  }

  /** As `follow`, but yields each event, with the model's text and thinking. */
  async *followEvents(stream: Stream): AsyncGenerator<TurnEvent<T>> {
    for await (const step of this.#steps(stream)) {
      void step;
      if (!this.session.isFreed) yield* this.events();
    }
  }

  /** What has happened since the last call. */
  events(): TurnEvent<T>[] {
    const events = this.session.record<TurnEvent<T>[]>(Command.Events) ?? [];
    return events.map((event) => ("call" in event ? { ...event, call: this.withArguments(event.call) } : event));
  }

  /** A copy of the turn so far, at the cost of its size. It never changes, and it outlives the reader. */
  get turn(): Turn<T, A> {
    if (this.#lastTurn) return this.#lastTurn;
    const turn = this.session.record<Turn<T, A>>(Command.Turn) as Turn<T, A>;
    const answer = turn.answer && { ...turn.answer, value: turn.answer.status === "ready" ? this.#answerOf(turn.answer.text) : null };
    const copy = { ...turn, answer, calls: turn.calls.map((call) => this.withArguments(call)) };
    const { history, toolResults } = nextRequestOf(this.session, this.#met);
    // They are not enumerable, so that a turn stays plain data.
    return Object.defineProperties(copy, { history: { value: history }, toolResults: { value: toolResults } }) as Turn<T, A>;
  }

  /** Declares the body over for good, and gives the turn. A call with an asynchronous validator is pending in it. */
  finish(): Turn<T, A> {
    this.act(Command.Finish);
    return this.turn;
  }

  /** Waits for the validators of the pending calls, and gives the turn. */
  async settled(): Promise<Turn<T, A>> {
    await this.untilSettled();
    return this.turn;
  }

  /** Ends a response that failed outside its body, such as by a time-out or with an HTTP `status`. `resume` may go on with it. */
  fail(message: string, status?: number): Turn<T, A> {
    this.act(Command.Fail, message, String(status));
    return this.turn;
  }

  /** Finishes a response that you want no more of, for good. It closes any stream that is being read, and refuses pending calls. */
  cancel(): Turn<T, A> {
    this.#stop();
    return this.turn;
  }

  /** Refuses a call because the user said no, even while it streams. The model is told the reason. Gives the turn anew. */
  decline(callId: string, reason: string): Turn<T, A> {
    this.act(Command.Decline, reason, callId);
    this.#tellLoop();
    return this.turn;
  }

  /** Rolls a ready call's keys back, as when its tool fails. The call stays ready; `decline` refuses one. */
  rollBack(callId: string): void {
    this.act(Command.RollBack, "", callId);
  }

  /** Readies the reader for a new connection to the same response; `null` if it cannot be resumed. */
  resume(): ResumePoint | null {
    const point = this.session.record<ResumePoint>(Command.Resume);
    if (point) this.#halves.rest();
    this.act(Command.NextPending);
    return point;
  }

  /** Cancels a response that is not over, first. */
  override dispose(): void {
    try {
      this.#stop();
      if (this.session.isUsable) this.#lastTurn = this.turn;
    } finally {
      super.dispose();
    }
  }

  /** @internal */
  protected override heardLate(): void {
    this.#tellLoop();
    super.heardLate();
  }

  #stop(): void {
    this.#isCancelled = true;
    this.#tellLoop();
    for (const feed of this.#feeds) void feed.close();
    if (this.session.isUsable) this.act(Command.Cancel);
    this.stopValidating();
  }

  #tellLoop(): void {
    this.#hasNews = true;
    this.#interrupt?.();
  }

  /** Gives nothing if there is news first. A race with one lasting promise would keep every item. */
  #untilNews<Item>(next?: Promise<Item>): Promise<Item | void> {
    return new Promise((resolve, reject) => {
      this.#interrupt = resolve;
      if (this.#hasNews) resolve();
      next?.then(resolve, reject);
    });
  }

  /** Pauses after each item, after the end, and after each late verdict. It says whether to show the state at once. */
  async *#steps(stream: Stream): AsyncGenerator<boolean> {
    const feed = new Feed(stream);
    this.#feeds.add(feed);
    let next: ReturnType<Feed["next"]> | undefined;
    let failure: { error: unknown } | undefined;
    let isLeft = true;
    try {
      try {
        while (!this.#isCancelled) {
          const item = await this.#untilNews((next ??= feed.next()));
          if (item) next = undefined;
          if (item?.done) feed.noteTheEnd();
          if (item?.done || this.#isCancelled) break;
          if (item) this.#pushItem(item.value);
          this.#hasNews = false;
          yield !item;
        }
        if (!this.#isCancelled) this.#endBody(feed.response);
      } catch (error) {
        failure = { error };
        if (this.session.isUsable) this.act(Command.Fail, `the stream failed with ${error instanceof Error ? error.name : "an error"}`, signsOf(error));
      }
      do {
        this.#hasNews = false;
        yield true;
        if (this.isPending) await this.#untilNews();
      } while (this.#hasNews);
      isLeft = false;
    } finally {
      this.#feeds.delete(feed);
      const closed = feed.close();
      if (isLeft) this.#stop();
      // A stream that is stalled answers only after its next item.
      if (!next) await briefly(closed);
    }
    if (failure) throw failure.error;
  }

  #endBody(response: Response | undefined): void {
    if (response && !response.ok) this.act(Command.Fail, `the server answered with status ${response.status}`, String(response.status));
    else this.act(Command.EndOfBody);
  }

  #pushItem(item: unknown): void {
    if (typeof item === "string" || ArrayBuffer.isView(item)) this.push(item as string | Uint8Array);
    else this.pushEvent(item);
  }

  #answerOf(text: string): unknown {
    return this.validation.answerSchema ? this.validation.values.get(null) : parseExactly(text);
  }
}
