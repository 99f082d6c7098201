// Applies what `wasm/src/operations.rs` has written.

import type { Tree } from "../tree.js";
import type { Module } from "./module.js";
import { Op, OPEN } from "./protocol.js";

/** Both sides keep a table of keys, and name them by their slots. */
export function readKey(from: Module, word = from.word()): string {
  return (word & 15) === Op.Key ? from.keys[word >> 4] : (from.keys[word >> 4] = from.text());
}

export function apply(from: Module, tree: Tree): void {
  for (let key = ""; ; ) {
    const word = from.word();
    const isOpen = (word & OPEN) > 0;
    const op: Op = word & 15;
    switch (op) {
      case Op.Null: tree.addLeaf(key, null, isOpen); break;
      case Op.False: tree.addLeaf(key, false, isOpen); break;
      case Op.True: tree.addLeaf(key, true, isOpen); break;
      case Op.Number: tree.addLeaf(key, Number(from.text()), false); break;
      case Op.String: tree.addLeaf(key, from.text(), isOpen); break;
      case Op.Array: tree.addContainer(key, true); break;
      case Op.Object: tree.addContainer(key, false); break;
      case Op.Close: tree.close(); break;
      case Op.Append: tree.append(from.text()); break;
      case Op.Key: case Op.NewKey: key = readKey(from, word); break;
      case Op.End: return;
      default: throw new Error(`there is no operation ${op satisfies never}`);
    }
  }
}
