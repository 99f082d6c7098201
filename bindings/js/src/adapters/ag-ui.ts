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
  /** The open calls that come in chunks, which have no end event and may be interleaved. */
  readonly #chunked = new Set<string>();
  #latest = "";

  /** Takes any event, and gives the calls that it has ended. */
  receive<Event extends { type: string }>(event: Event): Call<T>[] {
    const { type, toolCallName, name, value, snapshot, ...fields } = event as Fields;
    const [id, delta] = [fields.toolCallId ?? this.#latest, fields.delta ?? ""];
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
      case "TOOL_CALL_CHUNK":
        this.#latest = id;
        if (toolCallName && !this.isOpen(id)) {
          this.start(id, toolCallName);
          this.#chunked.add(id);
        }
        if (this.isOpen(id)) this.push(id, delta);
        return [];
      case "TOOL_CALL_ARGS":
        if (this.isOpen(id)) this.push(id, delta);
        return [];
      case "TOOL_CALL_END":
        return this.isOpen(id) ? [this.finish(id)] : [];
      case "TOOL_CALL_RESULT":
        if (this.#chunked.has(id)) return this.#endChunks([id]);
        // A server answers a call that it has not ended only to say that it failed.
        return this.isOpen(id) ? [this.reject(id)] : [];
      case "RUN_FINISHED":
        return [...this.#endChunks([...this.#chunked]), ...this.abandonAll()];
      case "RUN_STARTED":
      case "RUN_ERROR":
        this.#chunked.clear();
        return this.abandonAll();
      default:
        return [];
    }
  }

  #endChunks(ids: string[]): Call<T>[] {
    return ids.filter((id) => this.#chunked.delete(id) && this.isOpen(id)).map((id) => this.finish(id));
  }
}
