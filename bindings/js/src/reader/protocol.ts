// The numbers that cross to WebAssembly. `wasm/build.rs` makes the Rust side from this file, so a name that one
// side lacks does not compile. It reads only constants and enums without values.

/** The size of the buffer that input comes through. */
export const INPUT_BYTES = 1 << 16;

/** What a session wraps. */
export const enum Kind { Reader, Predictor, Runs, PredictState }

export const enum Command {
  Push, PushEvent, SetBase, Decline, RollBack, Finish, Fail, EndOfBody, Cancel, Resume, Events, Turn, History, Questions,
  Start, SetName, PushSoFar, PushParsed, End, Reject, Call, Ended, NextPending, Validate, IsPending, Guard, Flush,
}

/** What a command gives back. The last two have a text in the output. */
export const enum Outcome { NoReply, Reply, Failure }

/** Where the value of a changed key comes from. */
export const enum Status { Removed, Base, Predicted, Committed }

/** A change to a value, in four bits. */
export const enum Op {
  Null, False, True, Number, String, Array, Object, Append,
  // The innermost open value has ended.
  Close,
  // The next value's key, by its slot in a table that both sides keep.
  Key, NewKey,
  // The end of a value's operations.
  End,
}

/** Set on a string or a literal that has not ended. A container is open until its `Close`. */
export const OPEN = 1 << 4;
export const KEY_SLOTS = 256;
