// What the core needs of a request, from each shape that `fetch` takes.

import { ByteQueue, bytesOf, NO_BYTES } from "./bytes.js";
import { Judge } from "./judge.js";

interface WatchedRequest {
  url: string;
  signal: AbortSignal | null | undefined;
  /** What to send: the caller's own, unless its body can be read only once. */
  init: RequestInit | undefined;
  /** Empty for a body that is no JSON object. */
  body(): Promise<string | Uint8Array>;
  /** Stops copying the body. */
  release(): void;
}

/** Enough to tell a JSON object from a file, without copying the file. */
const HEAD = 256;
const mayBeAnObject = (head: string | Uint8Array): boolean =>
  /^\s*(\{|$)/.test(typeof head === "string" ? head.slice(0, HEAD) : String.fromCharCode(...head.subarray(0, HEAD)));

function isAModels(url: string): boolean {
  const judge = new Judge({});
  const isAccepted = judge.accepts(url, "");
  judge.dispose();
  return isAccepted;
}

/** @internal */
export async function watchRequest(input: RequestInfo | URL, init: RequestInit | undefined): Promise<WatchedRequest> {
  // A `Request` may be another library's, so it is known by its shape.
  const request = typeof input === "object" && "url" in input ? input : undefined;
  const url = request?.url ?? String(input);
  const signal = init?.signal === undefined ? request?.signal : init.signal;
  const watched: WatchedRequest = { url, signal, init, body: async () => NO_BYTES, release() {} };
  const body: unknown = init?.body ?? request?.body;
  if (!body) return watched;
  if (typeof body === "string" || ArrayBuffer.isView(body) || body instanceof ArrayBuffer) {
    const whole = typeof body === "string" ? body : bytesOf(body);
    return mayBeAnObject(whole) ? { ...watched, body: async () => whole } : watched;
  }

  // The other shapes cost a copy to read, and are those of uploads.
  const type = new Headers(init?.headers ?? request?.headers).get("content-type") ?? (body as Blob).type ?? "";
  if (!/[/+]json\s*(;|$)/i.test(type) && !isAModels(url)) return watched;
  if (request && !init?.body) {
    const copy = request.clone();
    return { ...watched, ...(copy.body?.getReader ? copying(copy.body) : { body: () => copy.text() }) };
  }
  const source = body as Blob | ReadableStream | AsyncIterable<unknown>;
  if ("arrayBuffer" in source) {
    const read = async (blob: Blob): Promise<Uint8Array> => bytesOf(await blob.arrayBuffer());
    return { ...watched, body: async () => (mayBeAnObject(await read(source.slice(0, HEAD))) ? read(source) : NO_BYTES) };
  }
  if ("tee" in source) {
    const [sent, copy] = source.tee();
    return { ...watched, init: { ...init, body: sent }, ...copying(copy) };
  }
  if (!(Symbol.asyncIterator in source)) return watched;
  // A Node stream cannot be split without changing its type, but every fetch takes bytes.
  const bytes = new ByteQueue();
  for await (const chunk of source) bytes.add(bytesOf(chunk));
  return watchRequest(input, { ...init, body: bytes.take() });
}

/** Reads one branch of a stream, and lets it go as soon as it is seen to be no JSON object. */
function copying(branch: ReadableStream): Pick<WatchedRequest, "body" | "release"> {
  const reader = branch.getReader();
  const release = (): void => void reader.cancel().catch(() => {});

  async function copy(): Promise<Uint8Array> {
    const bytes = new ByteQueue();
    for (let item = await reader.read(); !item.done; item = await reader.read()) {
      const chunk = bytesOf(item.value);
      if (bytes.length === 0 && !mayBeAnObject(chunk)) return (release(), NO_BYTES);
      bytes.add(chunk);
    }
    return bytes.take();
  }

  // The fetch reports a body that fails.
  const copied = copy().catch(() => NO_BYTES);
  return { body: () => copied, release };
}
