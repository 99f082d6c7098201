import { Feed } from "../reader/streams.js";
import { bytesOf } from "./bytes.js";

/** A fetch leaves the header in place when it decodes a body, so the first byte must tell. No dialect begins with these. */
function formatOf(firstByte: number, encoding: string): CompressionFormat | undefined {
  if (firstByte === 0x1f) return "gzip";
  return /deflate/i.test(encoding) && (firstByte & 0x8f) === 0x08 ? "deflate" : undefined;
}

/** Waits for the first bytes of a body. Gives them and a feed of the rest, which decodes it if the fetch has not. @internal */
export async function decoded(feed: Feed, encoding: string): Promise<{ first: Awaited<ReturnType<Feed["next"]>>; rest: Feed }> {
  let first = await feed.next();
  while (!first.done && bytesOf(first.value).length === 0) first = await feed.next();
  const format = first.done ? undefined : formatOf(bytesOf(first.value)[0], encoding);
  if (!format) return { first, rest: feed };

  const source: UnderlyingDefaultSource = {
    start: (controller) => controller.enqueue(bytesOf(first.value)),
    async pull(controller) {
      const { done, value } = await feed.next();
      if (done) controller.close();
      else controller.enqueue(bytesOf(value));
    },
  };
  const rest = new Feed(new ReadableStream(source, { highWaterMark: 0 }).pipeThrough(new DecompressionStream(format)));
  return { first: await rest.next(), rest };
}
