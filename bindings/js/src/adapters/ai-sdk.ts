import type { PredictorOptions, Tools } from "../reader/types.js";
import { FrameworkPredictor } from "./framework.js";

/** Predicts state from the parts of the Vercel AI SDK 6 or 7, in a UI message stream or in `fullStream`. */
export class AiSdkPredictor<T extends Tools | undefined = undefined, const W extends string = never> extends FrameworkPredictor<T, W> {
  constructor(options: PredictorOptions<T, W> = {}) {
    super("ai-sdk", options);
  }
}
