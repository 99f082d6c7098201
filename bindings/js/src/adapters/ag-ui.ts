import type { Call, Mapping, PredictorOptions, Tools } from "../reader/types.js";
import { type Framework, FrameworkPredictor } from "./framework.js";

const AG_UI: Framework = { dialect: "ag-ui", runStart: "RUN_STARTED", runEnds: ["RUN_FINISHED", "RUN_ERROR"], argumentsEnds: ["TOOL_CALL_END", "TOOL_CALL_RESULT"] };

/**
 * Predicts state from an AG-UI run's `TOOL_CALL_*` events, by the mapping of its `PredictState` event.
 *
 * A `STATE_SNAPSHOT` becomes the base state. If the run sends `STATE_DELTA` too, give the client's state to `setBase`.
 */
export class AgUiPredictor<T extends Tools | undefined = undefined, const W extends string = never> extends FrameworkPredictor<T, W> {
  constructor(options: PredictorOptions<T, W> = {}) {
    super(AG_UI, options);
  }

  /** Takes any event, and gives the calls that it has ended. Calls end with their run or their subagent. */
  override receive<Event extends { type: string }>(event: Event): Call<T>[] {
    const { type, name, value, snapshot } = event as { type: string; name?: string; value?: Mapping; snapshot?: object };
    if (type === "CUSTOM" && name === "PredictState" && value) this.setMapping(value);
    if (type === "STATE_SNAPSHOT") this.setBase(snapshot ?? {});
    return super.receive(event);
  }
}
