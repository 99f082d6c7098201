import { Predictor } from "../reader/predictor.js";
import type { Call, Tools } from "../reader/types.js";

/** A UI message stream and `fullStream` name the same fields differently. */
interface Fields {
  type: string;
  id?: string;
  toolCallId?: string;
  toolName?: string;
  delta?: string;
  inputTextDelta?: string;
  input?: unknown;
  invalid?: boolean;
  finishReason?: string;
}

/** Predicts state from the `tool-input-*` parts of the Vercel AI SDK, in a UI message stream or in `fullStream`. */
export class AiSdkPredictor<T extends Tools | undefined = undefined> extends Predictor<T> {
  readonly #streamed = new Set<string>();
  /** The SDK gives `{}` to a call that was cut off before its arguments, so these wait for the finish reason. */
  readonly #empty = new Set<string>();
  /** The calls of this step that have had their verdict. */
  readonly #ended = new Set<string>();

  /** Takes any part, and gives the calls that it has ended. */
  receive<Part extends { type: string }>(part: Part): Call<T>[] {
    const fields = part as Fields;
    const id = fields.toolCallId ?? fields.id ?? "";
    if (this.#ended.has(id) && fields.type.startsWith("tool-")) return [];
    const calls = this.#follow(id, fields);
    for (const call of calls) this.#ended.add(call.id);
    if (fields.type === "start-step") this.#ended.clear();
    return calls;
  }

  #follow(id: string, fields: Fields): Call<T>[] {
    switch (fields.type) {
      case "start-step":
        // The SDK goes on only after a step that ended with its calls.
        return this.#endAll("tool-calls");
      case "tool-input-start":
        this.#startIfNew(id, fields.toolName);
        return [];
      case "tool-input-delta":
        return this.#grow(id, fields.inputTextDelta ?? fields.delta ?? "");
      case "tool-input-available":
      case "tool-call":
      case "tool-input-error":
        this.#startIfNew(id, fields.toolName);
        return this.#end(id, fields.type === "tool-input-error" || fields.invalid === true, JSON.stringify(fields.input ?? {}));
      case "finish-step":
        return fields.finishReason === undefined ? [] : this.#endAll(fields.finishReason);
      case "finish":
      case "abort":
      case "error":
        return this.#endAll(fields.finishReason);
      default:
        return [];
    }
  }

  #startIfNew(id: string, name: string | undefined): void {
    if (!this.isOpen(id)) this.start(id, name);
  }

  #grow(id: string, delta: string): Call<T>[] {
    if (!this.isOpen(id)) return [];
    if (delta.trim() !== "") this.#streamed.add(id);
    this.push(id, delta);
    return [];
  }

  /** The model's own text is judged where it has streamed, since the SDK's input may have been repaired. */
  #end(id: string, isInvalid: boolean, input: string): Call<T>[] {
    const hasStreamed = this.#streamed.delete(id);
    // Finishing first names the fault, if it lies in the text.
    if (isInvalid && hasStreamed) this.finish(id);
    if (isInvalid) return [this.reject(id)];
    if (hasStreamed || input !== "{}") return [this.finish(id, hasStreamed ? undefined : input)];
    this.#empty.add(id);
    return [];
  }

  #endAll(reason: string | undefined): Call<T>[] {
    const waiting = reason === "stop" || reason === "tool-calls" ? [...this.#empty].filter((id) => this.isOpen(id)) : [];
    this.#empty.clear();
    this.#streamed.clear();
    return [...waiting.map((id) => this.finish(id)), ...this.abandonAll()];
  }
}
