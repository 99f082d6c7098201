import { JsofarError } from "../errors.js";
import { Predictor } from "../reader/predictor.js";
import { Reader } from "../reader/reader.js";
import { Command } from "../reader/session.js";
import type { Call, Dialect, PredictorOptions, Tools, TurnEvent } from "../reader/types.js";

/** The types of a framework's events that bear on which reader is fed and on what is shown. @internal */
export interface Framework {
  dialect: Dialect;
  runStart: string;
  runEnds: string[];
  argumentsEnds: string[];
}

interface Followed {
  id: string;
  stage: "streaming" | "written" | "superseded" | "ready";
}

/**
 * A predictor that is fed by a framework's events. Its state outlasts a run and a `Reader` does not, so each
 * run gets a reader of its own, which gives every verdict. The predictor shows what that reader reports.
 */
export abstract class FrameworkPredictor<T extends Tools | undefined, W extends string> extends Predictor<T, W> {
  readonly #framework: Framework;
  readonly #newReader: () => Reader<T>;
  #reader: Reader<T> | undefined;
  /** The calls of this run, by their step. */
  readonly #calls = new Map<number, Followed>();

  /** @internal */
  constructor(framework: Framework, { state, ...options }: PredictorOptions<T, W>) {
    super(options);
    this.#framework = framework;
    this.#newReader = () => new Reader({ dialect: framework.dialect, tools: this.tools as T, mapping: {}, options: options.options });
    if (state !== undefined) this.setBase(state);
  }

  /** Takes any event, and gives the calls that it has ended. Calls end with their step or their run. */
  receive<Event extends { type: string }>(event: Event): Call<T>[] {
    const { runStart, runEnds, argumentsEnds } = this.#framework;
    const ended = event.type === runStart ? this.#leaveRun() : [];
    const reader = (this.#reader ??= this.#newReader());
    try {
      reader.pushEvent(event);
    } catch (error) {
      // Past a limit, the reader has refused its calls.
      if (!(error instanceof JsofarError && error.kind === "refused")) throw error;
    }
    if (runEnds.includes(event.type)) return [...this.#finishReader(), ...this.#leaveRun()];
    ended.push(...this.#show(reader));
    const written = argumentsEnds.includes(event.type) && "toolCallId" in event ? this.#find(event.toolCallId) : undefined;
    if (written?.stage === "streaming") written.stage = "written";
    return ended;
  }

  /** Ends a run whose events have stopped. Received calls are judged by those events, and only others by `reason`. */
  override end(reason: string | null | undefined): Call<T>[] {
    return [...this.#finishReader(), ...super.end(reason), ...this.#leaveRun()];
  }

  /** Replaces the base state. Only calls whose arguments are still growing stay on top. */
  override setBase(state: object): void {
    super.setBase(state);
    // A server sends the state that its tool has made before the run ends, and that must outlast the prediction.
    for (const call of this.#calls.values()) {
      if (call.stage !== "written" || !this.isOpen(call.id)) continue;
      call.stage = "superseded";
      this.session.run(Command.Reject, "", call.id);
    }
    this.listeners.notify();
  }

  override dispose(): void {
    this.#reader?.dispose();
    super.dispose();
  }

  #finishReader(): Call<T>[] {
    this.#reader?.finish();
    return this.#reader ? this.#show(this.#reader) : [];
  }

  #leaveRun(): Call<T>[] {
    this.#reader?.dispose();
    this.#reader = undefined;
    this.#calls.clear();
    return this.abandonAll();
  }

  #find(id: unknown): Followed | undefined {
    return [...this.#calls.values()].find((call) => call.id === id);
  }

  #show(reader: Reader<T>): Call<T>[] {
    return reader.events().flatMap((event) => this.#showOne(event));
  }

  #showOne(event: TurnEvent<T>): Call<T>[] {
    if (event.type === "call_started") return this.#start(event.step, event.id, event.name);
    const call = event.step === null ? undefined : this.#calls.get(event.step);
    // The caller may have ended it.
    if (!call || !(this.isOpen(call.id) || call.stage === "ready")) return [];
    const isShown = call.stage !== "superseded";
    if (event.type === "arguments" && isShown && this.isOpen(call.id)) this[event.replaces ? "pushSoFar" : "push"](call.id, event.text);
    if (event.type !== "call_ended") return [];
    const isReady = event.call.status === "ready";
    if (isShown) this.session.run(isReady ? Command.FinishWith : Command.Reject, event.call.text, call.id);
    if (isReady) call.stage = "ready";
    else this.#calls.delete(event.step);
    this.forget(call.id);
    this.listeners.notify();
    return [event.call];
  }

  /** An id is a predictor's key, so its latest call takes it over. */
  #start(step: number, id: string, name: string): Call<T>[] {
    const replaced = this.isOpen(id) ? [this.reject(id)] : [];
    for (const [earlier, call] of this.#calls) if (call.id === id) this.#calls.delete(earlier);
    this.#calls.set(step, { id, stage: "streaming" });
    this.start(id, name);
    return replaced;
  }
}
