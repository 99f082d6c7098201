import { Predictor } from "../reader/predictor.js";
import type { Call, Mapping, Tools } from "../reader/types.js";

/** The fields of AG-UI's events that bear on calls and state. */
interface Fields {
  type: string;
  toolCallId?: string;
  toolCallName?: string;
  delta?: string;
  name?: string;
  value?: Mapping;
  snapshot?: object;
}

/**
 * Predicts state from an AG-UI run's `TOOL_CALL_*` events, by the mapping of its `PredictState` event.
 *
 * A `STATE_SNAPSHOT` becomes the base state. If the run sends `STATE_DELTA` too, give the client's state to `setBase`.
 */
export class AgUiPredictor<T extends Tools | undefined = undefined> extends Predictor<T> {
  /** A call that comes in chunks has no end event. */
  #chunked: string | undefined;

  /** Takes any event, and gives the calls that it has ended. */
  receive(event: { type: string }): Call<T>[] {
    const { type, toolCallName, delta = "", name, value, snapshot, toolCallId: id = this.#chunked ?? "" } = event as Fields;
    switch (type) {
      case "CUSTOM":
        if (name === "PredictState" && value) this.setMapping(value);
        return [];
      case "STATE_SNAPSHOT":
        this.setBase(snapshot ?? {});
        return [];
      case "TOOL_CALL_START": {
        const replaced = this.isOpen(id) ? [this.reject(id)] : [];
        this.start(id, toolCallName);
        return replaced;
      }
      case "TOOL_CALL_CHUNK": {
        const ended = id === this.#chunked ? [] : this.#endChunks();
        if (id !== this.#chunked) this.start((this.#chunked = id), toolCallName);
        if (this.isOpen(id)) this.push(id, delta);
        return ended;
      }
      case "TOOL_CALL_ARGS":
        if (this.isOpen(id)) this.push(id, delta);
        return [];
      case "TOOL_CALL_END":
        return this.isOpen(id) ? [this.finish(id)] : [];
      case "TOOL_CALL_RESULT":
        // A server answers a call that it has not ended only to say that it failed.
        if (id === this.#chunked) return this.#endChunks();
        return this.isOpen(id) ? [this.reject(id)] : [];
      case "RUN_FINISHED":
        return [...this.#endChunks(), ...this.abandonAll()];
      case "RUN_STARTED":
      case "RUN_ERROR":
        this.#chunked = undefined;
        return this.abandonAll();
      default:
        return [];
    }
  }

  #endChunks(): Call<T>[] {
    const id = this.#chunked;
    this.#chunked = undefined;
    return id !== undefined && this.isOpen(id) ? [this.finish(id)] : [];
  }
}
