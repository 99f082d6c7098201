import type { InputOf, Issue, OutputOf, SoFar, StandardSchema } from "../types.js";

/** A validator for each tool's arguments, by the tool's name. */
export type Tools = Record<string, StandardSchema>;

/** Without a mapping, each call's arguments are under its tool's name. */
export type StateOf<T, A = undefined, W extends string = never> = (T extends Tools ? { readonly [Name in keyof T]?: SoFar<InputOf<T[Name]>, W> } : unknown) &
  (A extends StandardSchema ? { readonly answer?: SoFar<InputOf<A>, W> } : unknown) &
  Readonly<Record<string, unknown>>;

/** Which state key shows which argument, as CopilotKit, Microsoft Agent Framework or AG-UI writes it. An empty one predicts nothing. */
export type Mapping =
  | Record<string, { tool_name: string; tool_argument?: string }>
  | Record<string, { tool: string; tool_argument?: string }>
  | readonly { state_key: string; tool: string; tool_argument?: string }[];

/** The format of a provider's or a framework's stream. */
export type Dialect =
  | "openai-chat" | "openai-responses" | "anthropic" | "gemini" | "gemini-interactions" | "bedrock" | "cohere" | "ollama"
  | "langchain" | "ai-sdk" | "ag-ui"
  // Any string fits, and editors still offer the names.
  | (string & {});

export interface Limits {
  lenient?: boolean;
  duplicateKeys?: "reject" | "last";
  maxDepth?: number;
  maxTextBytes?: number;
  maxEventBytes?: number;
  maxCalls?: number;
  maxTurnBytes?: number;
  maxValues?: number;
}

export interface PredictorOptions<T, W extends string = never> {
  /** With these, a call is ready only if it names one of them and passes its validator. */
  tools?: T;
  mapping?: Mapping;
  /** A member with one of these keys, at any depth, shows only once it is whole. Name a union's tag, so that it narrows. */
  wholeKeys?: readonly W[];
  /** Gives each call a key of its own, `KEY:CALL_ID`. Without it or a mapping, only a call that a later one displaces gets one. */
  perCall?: boolean;
  /** The base state, which the calls are laid over. */
  state?: object;
  options?: Limits;
}

export interface ReaderOptions<T, A, W extends string = never> extends PredictorOptions<T, W> {
  /** Reads the text as one JSON value, and predicts it under this key. */
  answer?: string;
  /** A validator for that value. Its key is `answer` unless another is named. */
  answerSchema?: A;
  /** Makes a call ready once the model has moved on from it. */
  earlyRelease?: boolean;
  /** The stream's format, if it is not to be detected. */
  dialect?: Dialect;
  choice?: number;
  /** Any other number of calls is an issue. */
  expectedCalls?: number;
  /** Turns warnings into issues. */
  strict?: boolean;
  /** Reads a leading `<think>` block as thinking. */
  thinkTags?: boolean;
  /** The text with which the request began the reply, such as `{`. */
  prefill?: string;
}

type Ready<T> = T extends Tools
  ? { [Name in keyof T]: { name: Name; arguments: OutputOf<T[Name]> } }[keyof T]
  : { name: string; arguments: Record<string, unknown> };

/**
 * A tool call. `arguments` is what to run it with, and is `null` unless it is ready. A pending one waits for its validator.
 * An integer beyond 2^53 is a `BigInt` there.
 */
export type ToolCall<T = undefined> = {
  id: string;
  /** Its place in the response, as its events have it. */
  step: number;
  /** The arguments as JSON text, or as they came if the call is not ready. */
  text: string;
  issues: Issue[];
} & (({ status: "ready" } & Ready<T>) | { status: "streaming" | "pending" | "refused"; name: string; arguments: null });

/** A response's text, read as one JSON value. */
export type Answer<A = undefined> = { text: string; issues: Issue[] } & (
  | { status: "ready"; value: OutputOf<A> }
  | { status: "streaming" | "pending" | "refused"; value: null }
);

/** One response of a model, as a copy that never changes. To run all of its calls or none, check that `issues` is empty once none is pending. */
export interface Turn<T = undefined, A = undefined> {
  dialect: Dialect | null;
  id: string | null;
  text: string;
  thinking: string;
  refusal: string | null;
  calls: ToolCall<T>[];
  answer: Answer<A> | null;
  finishReason: string;
  usage: { inputTokens: number; outputTokens: number } | null;
  issues: Issue[];
  warnings: Issue[];
  isOver: boolean;
  /** Whether the provider paused the model before it was done. Send the history back to let it go on. */
  paused: boolean;
  /** The model's own messages for the next request, in the provider's form. It throws for a framework's stream. */
  history<Message = unknown>(): Message[];
  /**
   * The messages that follow the history, from each ready call's id and result. A result is text, a value to
   * send as JSON, or an `Error` for a tool that failed. It may also be a `ToolImage`, or a list of texts and those.
   * A refused call is answered with its issues.
   */
  toolResults<Message = unknown>(results: Iterable<readonly [id: string, result: unknown]>): Message[];
}

/** Something that happened in a turn. `step` is the same for all events of one call, or of one stretch of text. */
export type TurnEvent<T = undefined> =
  | { type: "thinking" | "text"; step: number; text: string }
  | { type: "call_started"; step: number; id: string; name: string }
  | { type: "arguments"; step: number; text: string; replaces: boolean }
  | { type: "verdict" | "answer_verdict"; step: number | null; issue: Issue }
  | { type: "call_ended"; step: number; call: ToolCall<T> };

/** Where to ask a new connection to go on. */
export interface ResumePoint {
  lastEventId: string | null;
  sequenceNumber: number | null;
}

/** A `fetch` response or its body, or any iterable of an SDK's events or of the body's pieces. */
export type Stream = Response | Promise<Response> | ReadableStream<unknown> | AsyncIterable<unknown> | Iterable<unknown>;
