"use client";

import { useMemo, useSyncExternalStore } from "react";

import type { Source } from "./types.js";

export type { Source };

export interface Shown<Value> {
  /** A snapshot. Parts that have not changed keep their identity, so `memo` skips them. */
  value: Value | undefined;
  /** The JSON Pointers of the values that have not ended. */
  openPaths: readonly string[];
}

interface Store<Value> {
  subscribe(render: () => void): () => void;
  read(): Shown<Value>;
}

const NOTHING: Shown<never> = { value: undefined, openPaths: [] };

function storeOf<Value>(source: Source<Value> | null | undefined): Store<Value> {
  const take = (): Shown<Value> => ({ value: source?.snapshot(), openPaths: source?.openPaths ?? [] });
  let shown = take();
  return {
    read: () => shown,
    subscribe(render) {
      let frame: number | undefined;
      const show = (): void => {
        frame = undefined;
        const now = take();
        if (Object.is(now.value, shown.value) && now.openPaths.length === shown.openPaths.length) return;
        shown = now;
        render();
      };
      const schedule = (): void => void (frame ??= requestAnimationFrame(show));
      const unsubscribe = source?.subscribe(schedule);
      // The source may have moved on between the render and this subscription.
      schedule();
      return () => {
        unsubscribe?.();
        if (frame !== undefined) cancelAnimationFrame(frame);
      };
    },
  };
}

/**
 * The value of a `Parser`, or the state of a `Predictor` or a `Reader`. It renders at most once a frame. On a
 * server and while hydrating, there is no value yet.
 */
export function useSoFar<Value>(source: Source<Value> | null | undefined): Shown<Value> {
  const store = useMemo(() => storeOf(source), [source]);
  return useSyncExternalStore(store.subscribe, store.read, () => NOTHING);
}
