/** A response of server-sent events, which the test writes. */
export function connection() {
  let controller;
  const body = new ReadableStream({ start: (given) => void (controller = given) });
  return {
    response: new Response(body, { headers: { "content-type": "text/event-stream" } }),
    send: (...events) => controller.enqueue(new TextEncoder().encode(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""))),
    close: () => controller.close(),
    drop: (error = new TypeError("network error")) => controller.error(error),
  };
}
