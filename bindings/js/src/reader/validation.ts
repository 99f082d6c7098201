// Runs the user's validators on the calls that the core holds pending, and tells it what they found.

import { parseExactly } from "../integers.js";
import type { StandardSchema } from "../types.js";
import { demandValidator, refusal, validate, type Validated } from "../validate.js";
import { Command } from "./protocol.js";
import { type Session, toJson } from "./session.js";
import type { Tools } from "./types.js";

/** A call is known by its step, and the answer by `null`. @internal */
export type Pending = [ticket: number, step: number | null, tool: string, text: string];

/** @internal */
export class Validation {
  readonly tools: Tools | undefined;
  readonly answerSchema: StandardSchema | undefined;
  /** What the validator made of each call that it has passed, by the call's step. */
  readonly values = new Map<number | null, unknown>();
  /** Those whose validator has not answered yet. */
  readonly running = new Set<Pending>();

  constructor(tools: Tools | undefined, answerSchema: StandardSchema | undefined) {
    this.tools = tools && { ...tools };
    this.answerSchema = answerSchema;
    for (const [name, schema] of Object.entries(tools ?? {})) demandValidator(schema, `tools[${JSON.stringify(name)}]`);
    if (answerSchema !== undefined) demandValidator(answerSchema, "answerSchema");
  }

  /** `onLate` hears of each verdict that comes after this has returned. */
  start(session: Session, all: Pending[], onLate: () => void): void {
    for (const pending of all) this.running.add(pending);
    for (const pending of all) {
      const [, step, tool, text] = pending;
      const result = validate(step === null ? this.answerSchema : this.tools?.[tool], parseExactly(text));
      if (result instanceof Promise) void result.then((late) => (this.#report(session, pending, late), onLate()));
      else this.#report(session, pending, result);
    }
  }

  /** Stops waiting. A validator that has not answered has not passed its call. */
  stop(session: Session): void {
    for (const pending of this.running) this.#report(session, pending, refusal("the validator was stopped before it answered"));
  }

  #report(session: Session, pending: Pending, { value, issues = [] }: Validated): void {
    if (!this.running.delete(pending) || !session.isUsable) return;
    const findings = toJson(issues.map(({ code, path, detail }) => [code, path, detail]));
    if (session.record<boolean>(Command.Validate, findings, pending[0])) this.values.set(pending[1], value);
  }
}
