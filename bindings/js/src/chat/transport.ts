// Takes the deltas of tool calls out of the AI SDK's UI message stream, and parses each once.

import { Listeners } from "../listeners.js";
import type { Source } from "../types.js";
import { Call, type InputOptions } from "./call.js";
import { overlaid } from "./overlaid.js";

interface Chunk {
  type: string;
  toolCallId?: string;
  inputTextDelta?: string;
  inputEncoding?: string;
  input?: unknown;
  finishReason?: string;
}

/** The AI SDK's `ChatTransport`, of version 6 or 7. */
interface Transport {
  sendMessages(options: never): PromiseLike<ReadableStream<Chunk>>;
  reconnectToStream(options: never): PromiseLike<ReadableStream<Chunk> | null>;
}

/** What is read of a tool's part of a message. */
export interface ToolPart {
  toolCallId: string;
  state?: string;
  input?: unknown;
  rawInput?: unknown;
  inputEncoding?: string;
  approval?: { id?: string; approved?: boolean };
}

export interface LiveTransport<Whole extends string = never> {
  /** The option of that name. */
  readonly wholeKeys?: readonly Whole[];
  /**
   * One call's input so far, for `useSoFar` or for a UI without React. It is the latest call with this id, or
   * else the next to begin. Give the part of a stored message, which has the text that a resumed stream continues.
   */
  inputOf(call: ToolPart | string): Source<unknown> & { readonly hasFailed: boolean };
}

/** A call that is still open at one of these will never end. */
const ENDS_OF_A_STEP = ["start-step", "finish-step", "reset-step", "finish", "error", "abort"];
const FAILURES = ["tool-input-error", "tool-output-error", "tool-output-denied"];
const ANSWERS = ["tool-output-available", "tool-approval-request"];

/** The server runs a step's tools only after these two finish reasons. */
const disowns = ({ type, finishReason = "stop" }: Chunk): boolean =>
  type === "error" || type === "abort" || (type === "finish" && finishReason !== "stop" && finishReason !== "tool-calls");

function retire(calls: Map<string, Call>): void {
  for (const call of calls.values()) call.age &&= "past";
}

/** Cuts off the calls that this writer has not ended. Their text is kept, since another connection may continue it. */
function cutOff(calls: Iterable<Call>, writer: Call["writer"]): void {
  for (const call of calls) if (call.writer === writer) [call.writer, call.failure] = [undefined, call.failure ?? "cut"];
}

/** One connection. It keeps `calls` current, and says what the SDK is to get. */
class Run {
  readonly #callsOfStep = new Map<string, Call>();
  readonly #answered = new Set<Call | undefined>();
  /** Those of the calls whose text the SDK has not had. */
  readonly #lastDeltas = new Map<Call, Chunk>();

  constructor(
    readonly calls: Map<string, Call>,
    readonly options: InputOptions,
  ) {}

  read(chunk: Chunk): Chunk[] {
    const { type, toolCallId: id = "" } = chunk;
    if (type === "tool-input-delta") {
      const call = this.#callsOfStep.get(id) ?? this.#note(id, this.calls.get(id));
      call.writer = this;
      call.push(chunk.inputTextDelta as string);
      this.#lastDeltas.set(call, chunk);
      return [];
    }
    const known = this.calls.get(id);
    const owed = ENDS_OF_A_STEP.includes(type) ? this.end() : known ? this.#close(known) : [];
    if (type === "tool-input-start") {
      Object.assign(this.#begun(id), { writer: this }).begin(chunk.inputEncoding);
    } else if (type === "tool-input-available") {
      this.#begun(id).end(chunk.input);
    } else if (FAILURES.includes(type)) {
      (known ?? this.#begun(id)).failure = "disowned";
    } else if (ANSWERS.includes(type)) {
      this.#answered.add(known);
      if (known?.ended) known.failure = undefined;
    } else if (type === "reset-step" || disowns(chunk)) {
      for (const call of this.#callsOfStep.values()) if (type === "reset-step" || !this.#answered.has(call)) call.failure ??= "disowned";
    } else if (type === "start-step") {
      retire(this.#callsOfStep);
    }
    if (type === "start-step" || type === "reset-step") this.#callsOfStep.clear();
    return [...owed, chunk];
  }

  /** Gives the text that the SDK has not had. */
  end(): Chunk[] {
    cutOff(this.#callsOfStep.values(), this);
    return [...this.#lastDeltas.keys()].flatMap((call) => this.#close(call));
  }

  /** The SDK reads no more, so the calls keep what it has not had for the next connection. */
  stop(): void {
    cutOff(this.#callsOfStep.values(), this);
    cutOff(this.calls.values(), "stored");
    this.#lastDeltas.clear();
  }

  #begun(id: string): Call {
    const latest = this.calls.get(id);
    const call = this.#note(id, this.#callsOfStep.get(id) ?? (latest?.age === "past" ? undefined : latest));
    this.#answered.delete(call);
    return call;
  }

  #note(id: string, call = new Call(this.options)): Call {
    call.age = "current";
    this.calls.set(id, call);
    this.#callsOfStep.set(id, call);
    return call;
  }

  /** The SDK gets all of the text in one delta, so that its message ends as it would have. */
  #close(call: Call): Chunk[] {
    const lastDelta = this.#lastDeltas.get(call);
    const owed = lastDelta ? [{ ...lastDelta, inputTextDelta: call.unsent }] : [];
    this.#lastDeltas.delete(call);
    [call.writer, call.unsent] = [undefined, ""];
    return owed;
  }
}

function passedOn(stream: ReadableStream<Chunk>, response: Run, notify: () => void, signal?: AbortSignal): ReadableStream<Chunk> {
  const reader = stream.getReader();
  let failure: { error: unknown } | undefined;
  function stop(): void {
    response.stop();
    signal?.removeEventListener("abort", stop);
    notify();
  }
  function end(): Chunk[] {
    const owed = response.end();
    stop();
    return owed;
  }
  signal?.addEventListener("abort", stop);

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
  return new ReadableStream({ pull, cancel: (reason) => (stop(), reader.cancel(reason)) });
}

/** Whether a part is of this call, and not of an earlier one with its id. */
const isOf = (part: ToolPart, call: Call): boolean => part.state !== "input-available" || JSON.stringify(part.input) === JSON.stringify(call.ended?.input);

/**
 * Wraps a transport of `useChat`, so that `useToolInput` has each call's input as it streams, and the SDK parses
 * it only once, at its end. Until then, the call's part has no `input`. All other members are the transport's own.
 */
export function withToolInputs<T extends Transport, const Whole extends string = never>(transport: T, options: InputOptions<Whole> = {}): T & LiveTransport<Whole> {
  const [calls, listeners] = [new Map<string, Call>(), new Listeners()];
  const wrapped = (method: keyof Transport) => async (request: { abortSignal?: AbortSignal }) => {
    // A renewed connection tells of the same calls again, and a new message does not.
    if (method === "sendMessages") retire(calls);
    const stream = await transport[method](request as never);
    if (stream) return passedOn(stream, new Run(calls, options), () => listeners.notify(), request.abortSignal);
    cutOff(calls.values(), "stored");
    listeners.notify();
    return stream;
  };
  const live: LiveTransport<Whole> = {
    wholeKeys: options.wholeKeys,
    inputOf(given) {
      const part = typeof given === "string" ? { toolCallId: given } : given;
      const call = calls.get(part.toolCallId) ?? new Call(options);
      calls.set(part.toolCallId, call);
      if (part.state === "input-streaming" && !call.hasItsStart) {
        if (!call.age) [call.age, call.writer] = ["current", "stored"];
        call.beginWith(typeof part.rawInput === "string" ? part.rawInput : "", part.inputEncoding);
      }
      return {
        snapshot: () => call.snapshot(),
        get openPaths() {
          return call.openPaths;
        },
        get hasFailed() {
          return call.failure !== undefined && isOf(part, call);
        },
        subscribe: (listener) => listeners.add(listener),
      };
    },
  };
  return overlaid(transport, { sendMessages: wrapped("sendMessages"), reconnectToStream: wrapped("reconnectToStream"), ...live });
}
