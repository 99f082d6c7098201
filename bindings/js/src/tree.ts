// One value that grows in place, with its snapshots and its changes.

import type { Change } from "./types.js";

type Key = string | number;
type Container = Record<Key, unknown>;

export interface Frame {
  live: Container;
  isArray: boolean;
  /** That of its newest child. */
  key: Key;
  size: number;
  /** Its last snapshot, until it changes. */
  frozen: Container | undefined;
}

export const pointerStep = (key: PropertyKey): string => `/${String(key).replaceAll("~", "~0").replaceAll("/", "~1")}`;

/** Once it is an own property, `__proto__` can be assigned like any other. */
export function addMember(object: Container, key: Key, value: unknown): void {
  if (key === "__proto__") Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
  else object[key] = value;
}

/** Assigning is faster than spreading where shapes vary, but would take an own `__proto__` for the prototype. */
const copyOf = (object: Container): Container => (object.__proto__ === Object.prototype ? Object.assign({}, object) : { ...object });

const NOWHERE = 1 << 29;

export class Tree {
  value: unknown = undefined;
  /** Where changes are noted, if anyone wants them. */
  changes: Change[] | undefined = undefined;
  /** The open containers, from the root. */
  readonly frames: Frame[] = [];
  top: Frame | undefined = undefined;
  /** The string or literal that has not ended. */
  leaf: unknown = undefined;
  /** The snapshot of a root that has ended. */
  #frozen: unknown = undefined;
  #isDirty = false;
  readonly #wholeKeys: readonly string[] | undefined;
  /** How many containers lie around an open value that shows only once it is whole. */
  #hiddenAt = NOWHERE;

  constructor(wholeKeys?: readonly string[]) {
    this.#wholeKeys = wholeKeys;
  }

  addLeaf(key: string, value: unknown, isOpen: boolean): void {
    this.#add(key, value, value);
    this.leaf = value;
    if (!isOpen) this.close();
  }

  addContainer(key: string, isArray: boolean): void {
    const live = (isArray ? [] : {}) as Container;
    this.#add(key, live, this.changes && (isArray ? [] : {}));
    this.frames.push((this.top = { live, isArray, key: "", size: 0, frozen: undefined }));
  }

  append(text: string): void {
    const { top } = this;
    const string = (this.leaf = (this.leaf as string) + text);
    if (this.#hiddenAt === this.frames.length) return;
    if (top === undefined) this.value = string;
    else top.live[top.key] = string;
    this.#changed("append", text);
  }

  /** Ends the innermost open value. */
  close(): void {
    let value = this.leaf;
    this.leaf = undefined;
    if (value === undefined) {
      const { live, frozen } = this.frames.pop() as Frame;
      const top = (this.top = this.frames.at(-1));
      value = live;
      // A snapshot that has all of it stands for it from now on, and so keeps its identity.
      if (frozen !== undefined && !this.#isDirty) {
        if (top === undefined) this.#frozen = frozen;
        else top.live[top.key] = frozen;
      }
    }
    if (this.#hiddenAt === this.frames.length) {
      this.#hiddenAt = NOWHERE;
      this.#attach(this.top as Frame, value, value);
    }
    if (this.#hiddenAt === NOWHERE) this.changes?.push({ op: "complete", path: this.path(), value });
  }

  /** What has ended never changes again, so only the open containers are copied. */
  snapshot(): unknown {
    const { frames } = this;
    const count = Math.min(frames.length, this.#hiddenAt);
    if (count === 0) return this.#frozen ?? this.value;
    for (let depth = count - 1, child; this.#isDirty && depth >= 0; depth--) {
      const frame = frames[depth];
      const copy = frame.isArray ? ((frame.live as unknown as unknown[]).slice() as unknown as Container) : copyOf(frame.live);
      if (child !== undefined) copy[frame.key] = child;
      child = frame.frozen = copy;
    }
    this.#isDirty = false;
    return frames[0].frozen;
  }

  openPaths(prefix = ""): string[] {
    const length = Math.min(this.frames.length + (this.leaf === undefined ? 0 : 1), this.#hiddenAt);
    return Array.from({ length }, (_, depth) => (prefix += depth === 0 ? "" : pointerStep(this.frames[depth - 1].key)));
  }

  /** That of the newest value in so many containers. */
  path(depth = this.frames.length): string {
    return this.frames.slice(0, depth).map((frame) => pointerStep(frame.key)).join("");
  }

  #add(key: string, value: unknown, noted: unknown): void {
    const { top } = this;
    if (top === undefined) {
      this.value = value;
      this.#frozen = undefined;
      return this.#changed("add", noted);
    }
    top.key = top.isArray ? top.size : key;
    top.size++;
    if (this.#wholeKeys?.includes(top.key as string) && this.#hiddenAt === NOWHERE) this.#hiddenAt = this.frames.length;
    else this.#attach(top, value, noted);
  }

  #attach({ live, isArray, key }: Frame, value: unknown, noted: unknown): void {
    const replaces = this.changes !== undefined && Object.hasOwn(live, key);
    if (isArray) (live as unknown as unknown[]).push(value);
    else addMember(live, key, value);
    this.#changed(replaces ? "replace" : "add", noted);
  }

  #changed(op: Change["op"], value: unknown): void {
    if (this.#hiddenAt !== NOWHERE) return;
    this.#isDirty = true;
    this.changes?.push({ op, path: this.path(), value });
  }
}
