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
  /**
   * One call's input so far, for `useSoFar` or for a UI without React. It is the latest call with this id, or
   * else the next to begin.
   */
  inputOf(toolCallId: string): Source<unknown> & { readonly hasFailed: boolean };
}

/** What shows of one call. Its id is not enough to tell it by, since some providers give one to many calls. */
interface Slot {
  input?: Input;
  /** None until the call begins. Once it is past, its id means another call. */
  age?: "current" | "past";
}

function retire(slots: Map<string, Slot>): void {
  for (const slot of slots.values()) slot.age &&= "past";
}

/** A call that is still open at one of these will never end. */
const ENDS_OF_A_STEP = ["start-step", "finish-step", "reset-step", "finish", "error", "abort"];
const FAILURES = ["tool-input-error", "tool-output-error", "tool-output-denied"];

/** One response. It keeps `slots` current, and says what the SDK is to get. */
class Run {
  /** The calls that are being written, with the text that the SDK has not had. */
  readonly #open = new Map<string, { slot: Slot; parser: Parser<undefined, string>; text: string; lastDelta?: Chunk }>();
  readonly #slotsOfStep = new Map<string, Slot>();

  constructor(
    readonly slots: Map<string, Slot>,
    readonly options: Options,
  ) {}

  read(chunk: Chunk): Chunk[] {
    const { type, toolCallId: id = "" } = chunk;
    const call = this.#open.get(id);
    if (type === "tool-input-delta" && call) {
      call.text += chunk.inputTextDelta;
      call.lastDelta = chunk;
      try {
        if (call.slot.input) call.parser.push(chunk.inputTextDelta as string);
      } catch {
        call.slot.input = undefined;
      }
      return [];
    }
    const owed = ENDS_OF_A_STEP.includes(type) ? this.end() : this.#close(id);
    if (type === "tool-input-start" && chunk.inputEncoding !== "text") {
      const parser = new Parser(this.options);
      this.#open.set(id, { slot: this.#show(id, parser), parser, text: "" });
    } else if (type === "tool-input-available") {
      const value = call?.parser.isComplete ? call.parser.snapshot() : chunk.input;
      this.#show(id, { snapshot: () => value, openPaths: [] });
    } else if (FAILURES.includes(type)) {
      Object.assign(this.slots.get(id) ?? this.#show(id), { input: undefined });
    } else if (type === "reset-step") {
      for (const slot of this.#slotsOfStep.values()) slot.input = undefined;
      this.#slotsOfStep.clear();
    } else if (type === "start-step") {
      retire(this.#slotsOfStep);
      this.#slotsOfStep.clear();
    }
    return [...owed, chunk];
  }

  end(): Chunk[] {
    return [...this.#open.keys()].flatMap((id) => this.#close(id));
  }

  #show(id: string, input?: Input): Slot {
    const latest = this.slots.get(id);
    const slot = this.#slotsOfStep.get(id) ?? (latest && latest.age !== "past" ? latest : {});
    Object.assign(slot, { input, age: "current" });
    this.slots.set(id, slot);
    this.#slotsOfStep.set(id, slot);
    return slot;
  }

  /** The SDK gets all of the text in one delta, so that its message ends as it would have. */
  #close(id: string): Chunk[] {
    const call = this.#open.get(id);
    if (call) call.slot.input = undefined;
    this.#open.delete(id);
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
  const [slots, listeners] = [new Map<string, Slot>(), new Listeners()];
  const wrapped = (method: keyof Transport) => async (request: { abortSignal?: AbortSignal }) => {
    // A renewed connection tells of the same calls again, and a new message does not.
    if (method === "sendMessages") retire(slots);
    const stream = await transport[method](request as never);
    return stream && passedOn(stream, new Run(slots, options), () => listeners.notify(), request.abortSignal);
  };
  const live: LiveTransport = {
    inputOf(id) {
      const slot = slots.get(id) ?? {};
      slots.set(id, slot);
      return {
        snapshot: () => slot.input?.snapshot(),
        get openPaths() {
          return slot.input?.openPaths ?? [];
        },
        get hasFailed() {
          return !!slot.age && !slot.input;
        },
        subscribe: (listener) => listeners.add(listener),
      };
    },
  };
  return { sendMessages: wrapped("sendMessages"), reconnectToStream: wrapped("reconnectToStream"), ...live } as unknown as T & typeof live;
}
