// One value, kept current by the operations of `wasm/src/operations.rs`.

import type { Module } from "./module.js";
import type { Change } from "./types.js";

const enum Op { Null, False, True, Number, String, Array, Object, Close, Append, Key, NewKey, End }

type Key = string | number;
type Container = Record<Key, unknown>;

interface Frame {
  live: Container;
  isArray: boolean;
  /** That of its newest child. */
  key: Key;
  /** Its last snapshot, until it changes. */
  frozen: Container | undefined;
}

export const pointerStep = (key: PropertyKey): string => `/${String(key).replaceAll("~", "~0").replaceAll("/", "~1")}`;

/** Once it is an own property, `__proto__` can be assigned like any other. */
export function addMember(object: Container, key: Key, value: unknown): void {
  if (key === "__proto__") Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
  else object[key] = value;
}

export class Tree {
  value: unknown = undefined;
  /** Where changes are noted, if anyone wants them. */
  changes: Change[] | undefined = undefined;
  /** The open containers, from the root. */
  private readonly frames: Frame[] = [];
  private top: Frame | undefined = undefined;
  /** The string or literal that has not ended. */
  private leaf: unknown = undefined;
  /** The snapshot of a root that has ended. */
  private frozen: unknown = undefined;
  private isDirty = false;

  apply(from: Module): void {
    for (let key = ""; ; ) {
      const word = from.word();
      const isOpen = word > 15;
      switch (word & 15) {
        case Op.Null: this.addLeaf(key, null, isOpen); break;
        case Op.False: this.addLeaf(key, false, isOpen); break;
        case Op.True: this.addLeaf(key, true, isOpen); break;
        case Op.Number: this.addLeaf(key, from.number(), false); break;
        case Op.String: this.addLeaf(key, from.text(), isOpen); break;
        case Op.Array: this.addContainer(key, true); break;
        case Op.Object: this.addContainer(key, false); break;
        case Op.Close: this.close(); break;
        case Op.Append: this.append(from.text()); break;
        case Op.Key: key = from.keys[word >> 4]; break;
        case Op.NewKey: key = from.keys[word >> 4] = from.text(); break;
        case Op.End: return;
      }
    }
  }

  append(text: string): void {
    const { top } = this;
    const string = (this.leaf = (this.leaf as string) + text);
    if (top === undefined) this.value = string;
    else top.live[top.key] = string;
    this.isDirty = true;
    this.changes?.push({ op: "append", path: this.path(), value: text });
  }

  /** What has ended never changes again, so only the open containers are copied. */
  snapshot(): unknown {
    const { frames } = this;
    this.forgetStaleSnapshots();
    if (frames.length === 0) return this.frozen ?? this.value;
    for (let depth = frames.length - 1; depth >= 0; depth--) {
      const frame = frames[depth];
      if (frame.frozen !== undefined) continue;
      frame.frozen = frame.isArray ? ((frame.live as unknown as unknown[]).slice() as unknown as Container) : { ...frame.live };
      if (depth + 1 < frames.length) frame.frozen[frame.key] = frames[depth + 1].frozen;
    }
    return frames[0].frozen;
  }

  openPaths(prefix = ""): string[] {
    const count = this.frames.length + (this.leaf === undefined ? 0 : 1);
    return Array.from({ length: count }, (_, depth) => (prefix += depth === 0 ? "" : pointerStep(this.frames[depth - 1].key)));
  }

  private path(): string {
    return this.frames.map((frame) => pointerStep(frame.key)).join("");
  }

  private forgetStaleSnapshots(): void {
    if (!this.isDirty) return;
    this.isDirty = false;
    for (const frame of this.frames) frame.frozen = undefined;
  }

  private add(key: string, value: unknown, noted: unknown): void {
    const { top } = this;
    const replaces = this.changes !== undefined && top?.isArray === false && Object.hasOwn(top.live, key);
    if (top === undefined) {
      this.value = value;
      this.frozen = undefined;
    } else if (top.isArray) top.key = (top.live as unknown as unknown[]).push(value) - 1;
    else addMember(top.live, (top.key = key), value);
    this.isDirty = true;
    this.changes?.push({ op: replaces ? "replace" : "add", path: this.path(), value: noted });
  }

  private addLeaf(key: string, value: unknown, isOpen: boolean): void {
    this.add(key, value, value);
    this.leaf = value;
    if (!isOpen) this.close();
  }

  private addContainer(key: string, isArray: boolean): void {
    const live = (isArray ? [] : {}) as Container;
    this.add(key, live, this.changes && (isArray ? [] : {}));
    this.frames.push((this.top = { live, isArray, key: "", frozen: undefined }));
  }

  private close(): void {
    let value = this.leaf;
    this.leaf = undefined;
    if (value === undefined) {
      const { live, frozen } = this.frames.pop() as Frame;
      const top = (this.top = this.frames.at(-1));
      value = live;
      // A snapshot that has all of it stands for it from now on, and so keeps its identity.
      if (frozen !== undefined && !this.isDirty) {
        if (top === undefined) this.frozen = frozen;
        else top.live[top.key] = frozen;
      }
    }
    this.changes?.push({ op: "complete", path: this.path(), value });
  }
}
