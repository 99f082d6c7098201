"use client";

import { useMemo } from "react";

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

const NOT_SHOWN = ["input-streaming", "output-error", "output-denied"];

/**
 * A call's input so far, to show but never to run. It renders at most once a frame. There is no value for a
 * call that has failed, or whose step was reset or aborted.
 *
 * Given the call's part, and not only its id, it also has the input of a call that came by another way, as in
 * a stored message. `Whole` repeats the transport's `wholeKeys` for the types.
 */
export function useToolInput<Input = unknown, Whole extends string = never>(
  transport: LiveTransport,
  call: ToolPart | string,
): Shown<SoFar<Input, Whole>> {
  const { toolCallId, state = "input-streaming", input } = typeof call === "string" ? ({ toolCallId: call } as ToolPart) : call;
  const live = useSoFar(useMemo(() => transport.inputOf(toolCallId), [transport, toolCallId]));
  const stored = live.value === undefined && !NOT_SHOWN.includes(state) ? input : undefined;
  return useMemo(() => (stored === undefined ? live : { value: stored, openPaths: [] }), [live, stored]) as Shown<SoFar<Input, Whole>>;
}
