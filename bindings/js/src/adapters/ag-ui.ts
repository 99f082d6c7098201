import type { PredictorOptions, Tools } from "../reader/types.js";
import { FrameworkPredictor } from "./framework.js";

export { predictState, type PredictStateOptions } from "./predict-state.js";

/**
 * Predicts state from an AG-UI run's `TOOL_CALL_*` events, by the mapping of its `PredictState` event.
 *
 * A `STATE_SNAPSHOT` becomes the base state. If the run sends `STATE_DELTA` too, give the client's state to `setBase`.
 */
export class AgUiPredictor<T extends Tools | undefined = undefined, const W extends string = never> extends FrameworkPredictor<T, W> {
  constructor(options: PredictorOptions<T, W> = {}) {
    super("ag-ui", options);
  }
}
