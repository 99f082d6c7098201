// Takes the deltas of tool calls out of the AI SDK's UI message stream, and parses each once.

import { Listeners } from "../listeners.js";
import { Parser, type ParserOptions } from "../parser/parser.js";
import type { Source } from "../types.js";

interface Chunk {
  type: string;
  toolCallId?: string;
  inputTextDelta?: string;
  inputEncoding?: string;
  input?: unknown;
}

/** The AI SDK's `ChatTransport`, of version 6 or 7. */
interface Transport {
  sendMessages(options: never): PromiseLike<ReadableStream<Chunk>>;
  reconnectToStream(options: never): PromiseLike<ReadableStream<Chunk> | null>;
}

type Options = Pick<ParserOptions<undefined, string>, "wholeKeys" | "maxDepth" | "maxTextBytes">;
type Input = Pick<Source<unknown>, "snapshot" | "openPaths">;

export interface LiveTransport {
  /** One call's input so far, for `useSoFar` or for a UI without React. The call need not have begun. */
  inputOf(toolCallId: string): Source<unknown>;
}

/** A call that is still open at one of these will never end. */
const ENDS_OF_A_STEP = ["start-step", "finish-step", "reset-step", "finish", "error", "abort"];
const FAILURES = ["tool-input-error", "tool-output-error", "tool-output-denied"];

/** One response. It keeps `shown` current, and says what the SDK is to get. */
class Run {
  /** The calls that are being written, with the text that the SDK has not had. */
  readonly #open = new Map<string, { parser: Parser<undefined, string>; text: string; lastDelta?: Chunk }>();
  #callsOfStep: string[] = [];

  constructor(
    readonly shown: Map<string, Input>,
    readonly options: Options,
  ) {}

  read(chunk: Chunk): Chunk[] {
    const { type, toolCallId: id = "" } = chunk;
    const call = this.#open.get(id);
    if (type === "tool-input-delta" && call) {
      call.text += chunk.inputTextDelta;
      call.lastDelta = chunk;
      try {
        if (this.shown.has(id)) call.parser.push(chunk.inputTextDelta as string);
      } catch {
        this.shown.delete(id);
      }
      return [];
    }
    const owed = ENDS_OF_A_STEP.includes(type) ? this.end() : this.#close(id);
    if (type === "tool-input-start" && chunk.inputEncoding !== "text") {
      const parser = new Parser(this.options);
      this.#open.set(id, { parser, text: "" });
      this.shown.set(id, parser);
    } else if (type === "tool-input-available") {
      const value = call?.parser.isComplete ? call.parser.snapshot() : chunk.input;
      this.shown.set(id, { snapshot: () => value, openPaths: [] });
    }
    if (type === "tool-input-start" || type === "tool-input-available") this.#callsOfStep.push(id);
    for (const gone of type === "reset-step" ? this.#callsOfStep : FAILURES.includes(type) ? [id] : []) this.shown.delete(gone);
    if (type === "start-step") this.#callsOfStep = [];
    return [...owed, chunk];
  }

  end(): Chunk[] {
    return [...this.#open.keys()].flatMap((id) => this.#close(id));
  }

  /** The SDK gets all of the text in one delta, so that its message ends as it would have. */
  #close(id: string): Chunk[] {
    const call = this.#open.get(id);
    if (this.#open.delete(id)) this.shown.delete(id);
    return call?.lastDelta ? [{ ...call.lastDelta, inputTextDelta: call.text }] : [];
  }
}

function passedOn(stream: ReadableStream<Chunk>, response: Run, notify: () => void, signal?: AbortSignal): ReadableStream<Chunk> {
  const reader = stream.getReader();
  let failure: { error: unknown } | undefined;
  function end(): Chunk[] {
    const owed = response.end();
    signal?.removeEventListener("abort", end);
    notify();
    return owed;
  }
  signal?.addEventListener("abort", end);

  async function pull(controller: ReadableStreamDefaultController<Chunk>): Promise<void> {
    if (failure) throw failure.error;
    for (;;) {
      const read = await reader.read().catch((error: unknown) => void (failure = { error }));
      const chunks = read && !read.done ? (signal?.aborted ? [read.value] : response.read(read.value)) : end();
      notify();
      for (const chunk of chunks) controller.enqueue(chunk);
      if (read?.done) return controller.close();
      // An error would drop what the SDK has not worked through yet.
      if (failure) return chunks.length > 0 ? new Promise((resolve) => setTimeout(resolve)) : pull(controller);
      if (chunks.length > 0) return;
    }
  }
  return new ReadableStream({ pull, cancel: (reason) => (end(), reader.cancel(reason)) });
}

/**
 * Wraps a transport of `useChat`, so that `useToolInput` has each call's input as it streams, and the SDK parses
 * it only once, at its end. Until then, the call's part has no `input`.
 */
export function withToolInputs<T extends Transport>(transport: T, options: Options = {}): Pick<T, keyof Transport> & LiveTransport {
  const [shown, listeners] = [new Map<string, Input>(), new Listeners()];
  const wrapped = (method: keyof Transport) => async (request: { abortSignal?: AbortSignal }) => {
    const stream = await transport[method](request as never);
    return stream && passedOn(stream, new Run(shown, options), () => listeners.notify(), request.abortSignal);
  };
  const live: LiveTransport = {
    inputOf: (id) => ({
      snapshot: () => shown.get(id)?.snapshot(),
      get openPaths() {
        return shown.get(id)?.openPaths ?? [];
      },
      subscribe: (listener) => listeners.add(listener),
    }),
  };
  return { sendMessages: wrapped("sendMessages"), reconnectToStream: wrapped("reconnectToStream"), ...live } as unknown as T & typeof live;
}
