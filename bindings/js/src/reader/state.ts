import { Listeners } from "../listeners.js";
import { addMember, pointerStep, Tree } from "../tree.js";
import type { Source } from "../types.js";
import { demandValidator } from "../validate.js";
import { apply, readKey } from "./operations.js";
import { Command, Session, toJson } from "./session.js";
import type { PredictorOptions, StateOf, Tools } from "./types.js";

declare global {
  // As newer libraries of types have it.
  interface SymbolConstructor {
    readonly dispose: unique symbol;
  }
}

type KeyStatus = "base" | "predicted" | "committed";
/** An array copies this many elements in the time that an object takes for one member. */
const ELEMENTS_PER_MEMBER = 16;
const STATUSES = [undefined, "base", "predicted", "committed"] as const;

/** What a predictor and a reader have in common. */
export abstract class PredictedState<T, A = undefined, W extends string = never> implements Source<StateOf<T, A, W>> {
  /** @internal */
  protected readonly session: Session;
  /** @internal */
  protected readonly listeners = new Listeners();
  /** @internal */
  protected readonly tools: Tools | undefined;
  readonly #keys = new Map<string, { tree: Tree; status: KeyStatus }>();
  readonly #state: Record<string, unknown> = {};
  readonly #wholeKeys: readonly W[] | undefined;
  #snapshot: Record<string, unknown> = {};
  #isSnapshotStale = false;

  /** @internal */
  constructor(isReader: boolean, { tools, mapping, state, wholeKeys, ...settings }: PredictorOptions<T, W>) {
    this.#wholeKeys = wholeKeys;
    this.tools = tools ? { ...(tools as Tools) } : undefined;
    for (const [name, schema] of Object.entries(this.tools ?? {})) demandValidator(schema, `tools[${JSON.stringify(name)}]`);
    this.session = new Session(isReader, { ...settings, toolNames: this.tools && Object.keys(this.tools), mapping: mapping && JSON.stringify(mapping) });
    if (state !== undefined) this.setBase(state);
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
    return [...this.#keys].flatMap(([key, { tree }]) => tree.openPaths(pointerStep(key)));
  }

  /** Replaces the base state, and with it all that was committed. Open calls stay on top. */
  setBase(state: object): void {
    this.session.run(Command.SetBase, toJson(state));
    this.listeners.notify();
  }

  /** Calls the listener whenever the state may have changed, until the function that it gives is called. */
  subscribe(listener: () => void): () => void {
    return this.listeners.add(listener);
  }

  /** Frees its memory now, and not whenever it is collected. Only the state can still be read. */
  dispose(): void {
    this.#catchUp();
    this.session.free();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** What a snapshot costs, in members of an object. @internal */
  protected get width(): number {
    let width = this.#keys.size;
    for (const { tree } of this.#keys.values()) {
      for (const { isArray, size } of tree.frames) width += isArray ? size / ELEMENTS_PER_MEMBER : size;
    }
    return width;
  }

  #catchUp(): void {
    const { module } = this.session;
    for (let left = this.session.tellState(); left > 0; left--) {
      const key = readKey(module);
      const status = STATUSES[module.word()];
      this.#isSnapshotStale = true;
      if (status === undefined) {
        this.#keys.delete(key);
        delete this.#state[key];
        continue;
      }
      let shown = this.#keys.get(key);
      if (shown === undefined) this.#keys.set(key, (shown = { tree: new Tree(this.#wholeKeys), status }));
      shown.status = status;
      apply(module, shown.tree);
      addMember(this.#state, key, shown.tree.value);
    }
  }
}
