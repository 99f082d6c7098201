import { guardedResponse } from "./response.js";
import { watchRequest } from "./request.js";
import { type GuardOptions, Judge } from "./judge.js";

export { JsofarError } from "../errors.js";
export type { Issue } from "../types.js";
export type { GuardOptions };

/**
 * Gives a `fetch` through which no framework sees the end of a tool call that is not whole. Reading the body of such
 * a response throws a `JsofarError` of the kind `refused`, with the `issues`. All other traffic passes untouched.
 */
export function guard(fetch: (input: never, init?: never) => Promise<unknown>, options: GuardOptions = {}): typeof globalThis.fetch {
  if (typeof fetch !== "function") throw new TypeError("expected a fetch function");
  // A wrong option is reported here, where no SDK takes it for a failed connection.
  new Judge(options).dispose();
  const send = fetch as typeof globalThis.fetch;

  return async (input, init) => {
    const request = await watchRequest(input, init);
    let response: Response;
    let body: string | Uint8Array;
    try {
      response = await send(input, request.init);
      if (!response.ok) return response;
      body = await request.body();
    } finally {
      request.release();
    }
    const judge = new Judge(options);
    return judge.accepts(request.url, body) ? guardedResponse(response, judge, request.signal) : response;
  };
}
