import { Command, Kind } from "../reader/protocol.js";
import { PredictedState } from "../reader/state.js";
import { payloadOf } from "../reader/streams.js";
import type { Dialect, PredictorOptions, ToolCall, Tools, Turn } from "../reader/types.js";
import type { Pending } from "../reader/validation.js";

/** Follows a framework's events through any number of runs, and keeps its state across them. */
export abstract class FrameworkPredictor<T extends Tools | undefined, W extends string> extends PredictedState<T, undefined, W> {
  /** The calls that have ended, and that no method has given yet. */
  readonly #ended: ToolCall<T>[] = [];

  /** @internal */
  constructor(dialect: Dialect, options: PredictorOptions<T, W>) {
    super(Kind.Runs, { ...options, dialect });
  }

  /**
   * Takes any event, and gives the calls that have ended. Calls end with their step, their subagent or their run.
   * A pending call comes once more with its verdict: from `settled`, or from here if that is sooner.
   */
  receive<Event extends { type: string }>(event: Event): ToolCall<T>[] {
    return this.#give(this.act(Command.PushEvent, payloadOf(event, {})));
  }

  /** Ends a run whose events have stopped, and gives its last calls. */
  end(): ToolCall<T>[] {
    return this.#give(this.act(Command.End));
  }

  /** Waits for the validators of the pending calls, and gives those calls, ready or refused. */
  async settled(): Promise<ToolCall<T>[]> {
    await this.untilSettled();
    return this.#ended.splice(0);
  }

  /** Calls are taken at once, since the next run uses their steps again. @internal */
  protected override changed(): void {
    const ended = this.session.isUsable ? this.session.record<ToolCall<T>[]>(Command.Ended) : null;
    for (const call of ended ?? []) this.#ended.push(this.withArguments(call));
    super.changed();
  }

  #give(handedOver: readonly Pending[]): ToolCall<T>[] {
    const steps = handedOver.filter((pending) => this.validation.running.has(pending)).map(([, step]) => step);
    const calls = steps.length > 0 ? (this.session.record<Turn<T>>(Command.Turn)?.calls ?? []) : [];
    const pending = calls.filter((call) => call.status === "pending" && steps.includes(call.step));
    return [...this.#ended.splice(0), ...pending.map((call) => this.withArguments(call))];
  }
}
