// The core's guard for one response, with the bytes that it holds back and the state that it predicts.

import { JsofarError } from "../errors.js";
import { Command, Kind } from "../reader/protocol.js";
import { PredictedState } from "../reader/state.js";
import type { Limits, Mapping } from "../reader/types.js";
import type { Issue } from "../types.js";
import { ByteQueue, NO_BYTES } from "./bytes.js";

export interface GuardOptions extends Omit<Limits, "lenient"> {
  /** Gets the predicted state of a response when it changes, as a value that never changes later. */
  onState?: (state: Readonly<Record<string, unknown>>) => void;
  mapping?: Mapping;
}

/** A snapshot may copy one member for this many bytes of the body, which keeps the cost linear. */
const BYTES_PER_MEMBER = 16;
/** A change that was too costly to show at once is shown after this long. */
const LONGEST_DELAY_MS = 100;

/** @internal */
export class Judge extends PredictedState<undefined> {
  /** What to throw once the bytes that have passed are delivered. */
  failure: { error: unknown } | undefined;
  readonly #held = new ByteQueue();
  #onState: GuardOptions["onState"];
  #shown = this.snapshot();
  #bytesSinceShown = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor({ onState, mapping, ...limits }: GuardOptions) {
    super(Kind.Reader, { mapping: onState ? mapping : [], options: { ...limits, lenient: false } });
    this.#onState = onState;
  }

  /** Whether the response to this request is to be judged. If not, this has been disposed of. */
  accepts(url: string, requestBody: string | Uint8Array): boolean {
    const isAccepted = this.session.run(Command.Guard, requestBody, url) !== "";
    if (!isAccepted) this.dispose();
    return isAccepted;
  }

  /** Gives the bytes that may pass now. */
  push(chunk: Uint8Array): Uint8Array {
    const passed = this.#run(Command.Push, chunk);
    if (this.#onState) {
      this.#bytesSinceShown += chunk.length;
      if (this.#bytesSinceShown >= BYTES_PER_MEMBER * this.snapshotCost) this.#show();
      else this.#timer ??= setTimeout(() => this.#show(), LONGEST_DELAY_MS);
    }
    return passed;
  }

  /** Gives the last bytes that may pass. */
  finish(): Uint8Array {
    const passed = this.#run(Command.Finish, NO_BYTES);
    this.#close();
    return passed;
  }

  /** Ends a body that will not be read to its end, which rolls back the calls that have not passed. */
  fail(message: string): void {
    if (this.session.isUsable) this.#note(this.session.run(Command.Fail, message));
    this.#close();
  }

  #run(command: Command, chunk: Uint8Array): Uint8Array {
    const count = this.#note(this.session.run(command, chunk)) ?? chunk.length;
    if (count === chunk.length && this.#held.length === 0) return chunk;
    this.#held.add(chunk);
    return this.#held.take(count);
  }

  #note(reply: string): number | undefined {
    if (reply === "") return undefined;
    const [count, refusal] = JSON.parse(reply) as [number, { message: string; kind: string; issues: Issue[] } | null];
    if (refusal) this.failure ??= { error: new JsofarError(refusal.message, refusal.kind, refusal.issues) };
    return count;
  }

  #close(): void {
    this.#held.take();
    this.dispose();
    this.#show();
  }

  #show(): void {
    clearTimeout(this.#timer);
    [this.#timer, this.#bytesSinceShown] = [undefined, 0];
    try {
      const onState = this.#onState;
      if (onState && this.#shown !== (this.#shown = this.snapshot())) onState(this.#shown);
    } catch (error) {
      // In a timer or a listener nobody could catch it, so it goes to whoever reads the body.
      this.#onState = undefined;
      this.failure ??= { error };
    }
  }
}
