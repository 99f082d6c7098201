"use client";

import { useMemo, useSyncExternalStore } from "react";

import { type Shown, useSoFar } from "../react.js";
import type { SoFar } from "../types.js";
import type { LiveTransport } from "./transport.js";

export type { SoFar };
export { type LiveTransport, withToolInputs } from "./transport.js";

/** What is read of a tool's part of a message. */
export interface ToolPart {
  toolCallId: string;
  state?: string;
  input?: unknown;
}

export interface ToolInput<Value> extends Shown<Value> {
  /** The call or its tool failed, or it was denied, reset, cut off or stopped. It then has no value. */
  hasFailed: boolean;
}

const FAILED_STATES = ["output-error", "output-denied"];
const FAILED: ToolInput<never> = { value: undefined, openPaths: [], hasFailed: true };
const subscribeToNothing = () => (): void => {};

/**
 * A call's input so far, to show but never to run. It renders at most once a frame.
 *
 * Give it the call's part, and not only its id: once the input has ended it is the part's own, so stored messages
 * show too. `Whole` repeats the transport's `wholeKeys` for the types.
 */
export function useToolInput<Input = unknown, Whole extends string = never>(
  transport: LiveTransport,
  call: ToolPart | string,
): ToolInput<SoFar<Input, Whole>> {
  const { toolCallId, state = "input-streaming", input } = typeof call === "string" ? ({ toolCallId: call } as ToolPart) : call;
  const source = useMemo(() => (state === "input-streaming" ? transport.inputOf(toolCallId) : undefined), [transport, toolCallId, state]);
  const live = useSoFar(source);
  const hasFailed = useSyncExternalStore(source?.subscribe ?? subscribeToNothing, () => !!source?.hasFailed, () => false) || FAILED_STATES.includes(state);
  const shown = useMemo(() => ({ ...live, value: source ? live.value : input, hasFailed: false }), [live, source, input]);
  return (hasFailed ? FAILED : shown) as ToolInput<SoFar<Input, Whole>>;
}
