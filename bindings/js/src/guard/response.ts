// A response like the fetch's own, whose body is what the judge lets pass.

import { Feed } from "../reader/streams.js";
import { bytesOf } from "./bytes.js";
import { decoded } from "./decoded.js";
import type { Judge } from "./judge.js";

const ABANDONED = "the response was abandoned";

/** @internal */
export function guardedResponse(response: Response, judge: Judge, signal: AbortSignal | null | undefined): Response {
  if (!response.body) {
    judge.finish();
    if (judge.failure) throw judge.failure.error;
    return response;
  }
  const { status, statusText, headers } = response;
  return withOrigin(new Response(guardedBody(response, judge, signal), { status, statusText, headers }), response);
}

/** The constructor cannot set these. */
function withOrigin(made: Response, { url, redirected, type }: Response): Response {
  const clone = (): Response => withOrigin(Response.prototype.clone.call(made), made);
  const members = Object.entries({ url, redirected, type, clone }).map(([name, value]) => [name, { value, configurable: true, writable: true }]);
  return Object.defineProperties(made, Object.fromEntries(members));
}

/** Whether the caller or its clock has ended the body. Node's fetch tells of its own timeouts in the cause. */
function isAStop(thrown: unknown): boolean {
  const { name, type, cause } = Object(thrown);
  return /AbortError|timeout/i.test(`${name} ${type} ${Object(cause).name}`);
}

function guardedBody(response: Response, judge: Judge, signal: AbortSignal | null | undefined): ReadableStream<Uint8Array> {
  const source = new Feed(response.body as ReadableStream);
  /** Unset until the first bytes have come. */
  let feed: Feed | undefined;
  let isOver = false;
  let isCancelled = false;

  const onAbort = (): void => judge.fail(ABANDONED);
  signal?.addEventListener("abort", onAbort);

  function end(message = ABANDONED): void {
    isOver = true;
    signal?.removeEventListener("abort", onAbort);
    void source.close();
    void feed?.close();
    judge.fail(message);
  }

  function brokeOff(error: unknown): unknown {
    end(String(Object(error).message ?? error));
    if (signal?.aborted || isAStop(error) || !judge.failure) return error;
    return Object.assign(Object(judge.failure.error), { cause: error });
  }

  async function open(): ReturnType<Feed["next"]> {
    const { first, rest } = await decoded(source, response.headers.get("content-encoding") ?? "");
    feed = rest;
    return first;
  }

  async function pull(controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    while (!isOver && (!judge.failure || signal?.aborted)) {
      let passed: Uint8Array;
      try {
        const { done, value } = await (feed ? feed.next() : open());
        if (isCancelled) return;
        if (signal?.aborted) throw signal.reason;
        if (done) source.noteTheEnd();
        passed = done ? judge.finish() : judge.push(bytesOf(value));
        if (done || judge.failure) end();
      } catch (error) {
        throw brokeOff(error);
      }
      // An error empties a stream's queue, so it waits for the next read.
      if (passed.length > 0) return controller.enqueue(passed);
    }
    end();
    if (judge.failure) throw judge.failure.error;
    controller.close();
  }

  function cancel(): void {
    isCancelled = true;
    end();
  }

  return new ReadableStream({ pull, cancel }, { highWaterMark: 0 });
}
