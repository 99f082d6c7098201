"use client";

import { useEffect, useMemo, useState, useSyncExternalStore } from "react";

import { type Shown, useSoFar } from "../react.js";
import type { InputOf, SoFar, StandardSchema } from "../types.js";
import { fitterOf } from "./fit.js";
import type { LiveTransport, ToolPart } from "./transport.js";

export type { SoFar };
export { type LiveTransport, type ToolPart, withToolInputs } from "./transport.js";

export interface ToolInput<Value> extends Shown<Value> {
  /** The call or its tool failed, or it was denied, reset, cut off, stopped or taken back. It then has no value. */
  hasFailed: boolean;
}

const FAILED_STATES = ["output-error", "output-denied"];
/** In these, only the stream can say that the call will never run. */
const UNANSWERED_STATES = ["input-streaming", "input-available"];
const NOTHING: Shown<never> = { value: undefined, openPaths: [] };
const FAILED: ToolInput<never> = { ...NOTHING, hasFailed: true };
const subscribeToNothing = () => (): void => {};

/** While an asynchronous validator works, what it last let through of this call stands. */
function useFitted(input: Shown<unknown>, id: string, schema: StandardSchema | undefined, wholeKeys: readonly string[] | undefined): Shown<unknown> {
  const fit = useMemo(() => schema && fitterOf(schema, wholeKeys), [schema, wholeKeys]);
  const fitted = useMemo(() => (fit ? fit(input) : input), [fit, input]);
  const [last, setLast] = useState<{ id: string; input: Shown<unknown>; shown: Shown<unknown> }>();
  useEffect(() => {
    if (fitted instanceof Promise && last?.input !== input) void fitted.then((shown) => setLast({ id, input, shown }));
  }, [fitted, id, input, last]);
  return fitted instanceof Promise ? (last?.id === id ? last.shown : NOTHING) : fitted;
}

/**
 * A call's input so far, to show but never to run. It renders at most once a frame.
 *
 * Give it the call's part, and not only its id: once the input has ended it is the part's own, so stored messages
 * show too. With the tool's schema, the value has its types, and what the model wrote of another type is left out.
 * Without one, the value is `unknown`.
 */
export function useToolInput<Schema extends StandardSchema | undefined = undefined, Whole extends string = never>(
  transport: LiveTransport<Whole>,
  call: ToolPart | string,
  schema?: Schema,
): ToolInput<SoFar<InputOf<Schema>, Whole>> {
  const { toolCallId, state = "input-streaming", input, approval } = typeof call === "string" ? ({ toolCallId: call } as ToolPart) : call;
  // The part is a new object at each render, and matters only as it is when its state changes.
  const source = useMemo(() => (UNANSWERED_STATES.includes(state) ? transport.inputOf(call) : undefined), [transport, toolCallId, state]);
  const isStreaming = state === "input-streaming";
  const live = useSoFar(isStreaming ? source : undefined);
  const isDisowned = useSyncExternalStore(source?.subscribe ?? subscribeToNothing, () => !!source?.hasFailed, () => false);
  const hasFailed = isDisowned || FAILED_STATES.includes(state) || approval?.approved === false;
  const given = useMemo(() => (hasFailed ? NOTHING : isStreaming ? live : { ...NOTHING, value: input }), [hasFailed, isStreaming, live, input]);
  const fitted = useFitted(given, toolCallId, schema, transport.wholeKeys);
  return useMemo(() => (hasFailed ? FAILED : { ...fitted, hasFailed }), [hasFailed, fitted]) as ToolInput<SoFar<InputOf<Schema>, Whole>>;
}
