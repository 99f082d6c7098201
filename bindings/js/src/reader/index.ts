export { JsofarError } from "../errors.js";
export type { Issue, SoFar } from "../types.js";
export { ToolImage } from "./next-request.js";
export { Predictor } from "./predictor.js";
export { Reader } from "./reader.js";
export type { Answer, Dialect, Limits, Mapping, PredictorOptions, ReaderOptions, ResumePoint, Stream, ToolCall, Turn, TurnEvent } from "./types.js";
