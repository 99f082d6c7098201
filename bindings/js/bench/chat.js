// The main thread's time for one call of 100 KB in the real `useChat`, with and without our transport.

import { readFileSync } from "node:fs";

import { available, deltasOf, OPENING } from "../test/chat/chunks.js";
import { chatPages } from "../test/chat/page.js";

const BATCH = 25;
const text = readFileSync(new URL("../../../benches/workloads/document.json", import.meta.url), "utf8");
const pages = await chatPages();
for (const query of ["jsofar", "plain"]) {
  const { page, response, send, ended } = await pages.ask(query);
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable");
  const chunks = [...OPENING, ...deltasOf(text, 5), available(JSON.parse(text)), { type: "finish-step" }, { type: "finish" }];
  // The page sets the pace. Given all of it at once, the SDK alone crashes the tab.
  for (let at = 0; at < chunks.length; at += BATCH) {
    await send(chunks.slice(at, at + BATCH));
    await page.evaluate(() => new Promise((resolve) => setTimeout(resolve)));
  }
  response.end();
  await ended();
  const { metrics } = await devtools.send("Performance.getMetrics");
  const status = await page.evaluate(() => `${globalThis.chat.status} ${globalThis.chat.error?.message ?? ""}`);
  console.log(`useChat, ${query}: ${metrics.find(({ name }) => name === "TaskDuration")?.value.toFixed(2)} s, ${status}`);
}
await pages.close();
