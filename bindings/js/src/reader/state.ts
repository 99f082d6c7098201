import { parseExactly } from "../integers.js";
import { Listeners } from "../listeners.js";
import { addMember, pointerStep, Tree } from "../tree.js";
import type { Source, StandardSchema } from "../types.js";
import { apply, readKey } from "./operations.js";
import { Command, type Kind, Status } from "./protocol.js";
import { Session, toJson } from "./session.js";
import type { ReaderOptions, StateOf, ToolCall, Tools } from "./types.js";
import { type Pending, Validation } from "./validation.js";

declare global {
  // As newer libraries of types have it.
  interface SymbolConstructor {
    readonly dispose: unique symbol;
  }
}

type KeyStatus = "base" | "predicted" | "committed";
/** An array copies this many elements in the time that an object takes for one member. */
const ELEMENTS_PER_MEMBER = 16;
const SMALL_OBJECT = 16;
const STATUSES: Record<Status, KeyStatus | undefined> = {
  [Status.Removed]: undefined,
  [Status.Base]: "base",
  [Status.Predicted]: "predicted",
  [Status.Committed]: "committed",
};
const NONE: readonly Pending[] = [];

/** What a predictor and a reader have in common. */
export abstract class PredictedState<T, A = undefined, W extends string = never> implements Source<StateOf<T, A, W>> {
  /** @internal */
  protected readonly session: Session;
  /** @internal */
  protected readonly validation: Validation;
  readonly #listeners = new Listeners();
  /** Those who wait for the next change. */
  readonly #waiting: (() => void)[] = [];
  readonly #keys = new Map<string, { tree: Tree; status: KeyStatus }>();
  /** No other key can have an open value. */
  readonly #predicted = new Map<string, Tree>();
  readonly #state: Record<string, unknown> = {};
  readonly #wholeKeys: readonly W[] | undefined;
  #snapshot: Record<string, unknown> = {};
  #isSnapshotStale = false;

  /** @internal */
  constructor(kind: Kind, { tools, answerSchema, mapping, state, wholeKeys, ...settings }: ReaderOptions<T, A, W>) {
    this.#wholeKeys = wholeKeys;
    this.validation = new Validation((tools ?? undefined) as Tools | undefined, answerSchema as StandardSchema | undefined);
    const toolNames = tools ? Object.keys(tools) : undefined;
    const validated = { toolNames, pendingTools: toolNames, pendingAnswer: answerSchema !== undefined };
    this.session = new Session(kind, { ...settings, ...validated, mapping: mapping && JSON.stringify(mapping) });
    if (state !== undefined) this.session.run(Command.SetBase, toJson(state));
  }

  /** The base state with the calls laid over it, to show but never to run. It is kept current in place. */
  get state(): StateOf<T, A, W> {
    this.#catchUp();
    return this.#state as StateOf<T, A, W>;
  }

  /** The state as a value that never changes later. What has not changed is shared with earlier snapshots. */
  snapshot(): StateOf<T, A, W> {
    this.#catchUp();
    if (this.#isSnapshotStale) {
      const entries = [...this.#keys].map(([key, { tree }]) => [key, tree.snapshot()] as const);
      const isSame = entries.length === Object.keys(this.#snapshot).length && entries.every(([key, value]) => this.#snapshot[key] === value);
      if (!isSame) this.#snapshot = Object.fromEntries(entries);
      this.#isSnapshotStale = false;
    }
    return this.#snapshot as StateOf<T, A, W>;
  }

  /** Where a key's value comes from. A predicted one may yet be rolled back. */
  status(key: string): KeyStatus | undefined {
    this.#catchUp();
    return this.#keys.get(key)?.status;
  }

  /** The JSON Pointers of the values in the state that have not ended. All else is complete. */
  get openPaths(): string[] {
    this.#catchUp();
    return [...this.#predicted].flatMap(([key, tree]) => tree.openPaths(pointerStep(key)));
  }

  /** Replaces the base state, and with it all that was committed. Open calls stay on top. */
  setBase(state: object): void {
    this.session.run(Command.SetBase, toJson(state));
    this.changed();
  }

  /** Calls the listener whenever the state may have changed, until the function that it gives is called. */
  subscribe(listener: () => void): () => void {
    return this.#listeners.add(listener);
  }

  /** Frees its memory now, and not whenever it is collected. Pending calls are refused, and only the state and a reader's turn can still be read. */
  dispose(): void {
    this.stopValidating();
    this.#catchUp();
    this.session.free();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** Runs a command that may leave calls pending, validates them, and gives them. @internal */
  protected act(command: Command, payload?: string | Uint8Array, callId?: string): readonly Pending[] {
    let reply: string;
    try {
      reply = this.session.run(command, payload, callId);
    } catch (error) {
      // A push that ends past a limit may have ended calls before that.
      if (this.session.isUsable && command !== Command.NextPending) this.act(Command.NextPending);
      throw error;
    }
    const pending = this.validate(reply);
    this.changed();
    return pending;
  }

  /** Takes a reply that lists pending calls. @internal */
  protected validate(reply: string): readonly Pending[] {
    if (reply === "") return NONE;
    const pending = JSON.parse(reply) as Pending[];
    this.validation.start(this.session, pending, () => this.heardLate());
    return pending;
  }

  /** @internal */
  protected stopValidating(): void {
    if (this.validation.running.size === 0) return;
    this.validation.stop(this.session);
    this.heardLate();
  }

  /** A pending call has its verdict. @internal */
  protected heardLate(): void {
    this.changed();
  }

  /** @internal */
  protected changed(): void {
    if (this.#waiting.length > 0) for (const wake of this.#waiting.splice(0)) wake();
    this.#listeners.notify();
  }

  /** A validator may still run for a call that was refused meanwhile, and nothing waits for that one. @internal */
  protected get isPending(): boolean {
    return this.validation.running.size > 0 && this.session.isUsable && !!this.session.record<boolean>(Command.IsPending);
  }

  /** @internal */
  protected nextChange(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  /** @internal */
  protected async untilSettled(): Promise<void> {
    while (this.isPending) await this.nextChange();
  }

  /** @internal */
  protected withArguments(call: ToolCall<T>): ToolCall<T> {
    if (call.status !== "ready") return { ...call, arguments: null };
    return { ...call, arguments: this.validation.tools ? this.validation.values.get(call.step) : parseExactly(call.text) };
  }

  /**
   * What a snapshot costs, in members of a small object. A member of a large one costs more, since that is a hash
   * table and outgrows the caches. @internal
   */
  protected get snapshotCost(): number {
    let width = this.#keys.size;
    for (const tree of this.#predicted.values()) {
      for (const { isArray, size } of tree.frames) width += isArray ? size / ELEMENTS_PER_MEMBER : size;
    }
    return width * Math.max(1, Math.sqrt(width / SMALL_OBJECT));
  }

  #catchUp(): void {
    const { module } = this.session;
    for (let left = this.session.tellState(); left > 0; left--) {
      const key = readKey(module);
      const status = STATUSES[module.word() as Status];
      this.#isSnapshotStale = true;
      if (status !== "predicted") this.#predicted.delete(key);
      if (status === undefined) {
        this.#keys.delete(key);
        delete this.#state[key];
        continue;
      }
      let shown = this.#keys.get(key);
      if (shown === undefined) this.#keys.set(key, (shown = { tree: new Tree(this.#wholeKeys), status }));
      shown.status = status;
      if (status === "predicted") this.#predicted.set(key, shown.tree);
      apply(module, shown.tree);
      addMember(this.#state, key, shown.tree.value);
    }
  }
}
