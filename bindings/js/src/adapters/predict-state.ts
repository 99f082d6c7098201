// The core's `PredictState` as a middleware of `@ag-ui/client`, which it does not import, and neither rxjs.

import { Command, Kind } from "../reader/protocol.js";
import { Session, toJson } from "../reader/session.js";
import { payloadOf } from "../reader/streams.js";
import type { Limits, Mapping } from "../reader/types.js";

export interface PredictStateOptions extends Limits {
  /** Without one, the run's own `PredictState` event counts. */
  mapping?: Mapping;
}

interface Observer {
  next(event: object): void;
  error(error: unknown): void;
  complete(): void;
}

interface Observable {
  subscribe(observer: Observer): { unsubscribe(): void };
  /** A subject has this, and its constructor takes no function. */
  asObservable?(): Observable;
}

type Middleware = <Input extends { threadId: string }, Events extends Observable>(input: Input, next: { run(input: Input): Events }) => Events;

/** Half of the 100 ms that text may wait, since timers run late. */
const FLUSH_AFTER_MS = 50;
/** Nothing says when a thread is over, so only the latest ones are remembered. */
const MOST_THREADS = 64;

/** The core's steps between runs, the least recent first. One that is in use is not here, so runs never share one. */
class Steps {
  readonly #idle = new Map<string, Session>();

  constructor(readonly settings: object) {}

  take(thread: string): Session {
    const step = this.#idle.get(thread);
    this.#idle.delete(thread);
    return step?.isUsable ? step : new Session(Kind.PredictState, this.settings);
  }

  keep(thread: string, step: Session): void {
    this.#idle.get(thread)?.free();
    this.#idle.set(thread, step);
    if (this.#idle.size > MOST_THREADS) this.take(this.#idle.keys().next().value as string).free();
  }
}

/** Gives the function that stops it. */
function relay(events: Observable, step: Session, client: Observer): () => void {
  let timer: ReturnType<typeof setTimeout> | undefined;
  function send(command: Command, event?: object): void {
    try {
      const reply = JSON.parse(step.run(command, event && payloadOf(event, {}))) as (object | null)[];
      for (const each of reply) client.next(each ?? (event as object));
    } catch (error) {
      client.error(error);
    }
  }
  const subscription = events.subscribe({
    next(event) {
      timer ??= setTimeout(() => ((timer = undefined), send(Command.Flush)), FLUSH_AFTER_MS);
      send(Command.PushEvent, event);
    },
    // The client applies all that came before an error, and only then reports it.
    error: (error) => (send(Command.Finish), client.error(error)),
    complete: () => (send(Command.Finish), client.complete()),
  });
  return () => {
    clearTimeout(timer);
    subscription.unsubscribe();
    if (step.isUsable) step.run(Command.Finish);
  };
}

/** For `agent.use`. The agent's state then shows each tool call while it streams, and loses one that fails. */
export function predictState({ mapping, ...options }: PredictStateOptions = {}): Middleware {
  const steps = new Steps({ mapping: mapping && JSON.stringify(mapping), options });
  // Bad options throw here, and not in a run.
  steps.take("").free();
  return (input, next) => {
    const events = next.run(input);
    const Events = (events.asObservable?.() ?? events).constructor as new (subscribe: (client: Observer) => () => void) => typeof events;
    return new Events((client) => {
      const step = steps.take(input.threadId);
      step.run(Command.Start, toJson(input));
      const stop = relay(events, step, client);
      return () => (stop(), steps.keep(input.threadId, step));
    });
  };
}
