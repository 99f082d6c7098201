// Builds the page beside this file, and serves it with a scripted `/api/chat`.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { fileURLToPath } from "node:url";

import { build, preview } from "vite";

import { launchChromium } from "../chromium.js";

export async function chatPages() {
  const outDir = mkdtempSync(`${tmpdir()}/jsofar-`);
  let answer;
  const api = { name: "api", configurePreviewServer: (server) => void server.middlewares.use("/api/chat", (_, response) => answer(response)) };
  const config = { root: fileURLToPath(new URL(".", import.meta.url)), logLevel: "error", plugins: [api], build: { outDir }, preview: { host: "127.0.0.1" } };
  await build(config);
  const server = await preview(config);
  const browser = await launchChromium();
  /** Sends a message, and gives the page and the response that it waits on. */
  async function askIn(page) {
    const asked = new Promise((resolve) => (answer = resolve));
    await page.evaluate(() => void globalThis.chat.sendMessage({ text: "Write." }));
    const response = (await asked).writeHead(200, { "content-type": "text/event-stream" });
    const send = (chunks) => new Promise((resolve) => response.write(chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join(""), resolve));
    const ended = () => page.waitForFunction(() => ["ready", "error"].includes(globalThis.chat.status), null, { timeout: 0 });
    return { page, response, send, ended };
  }
  return {
    askIn,
    async ask(query = "") {
      const page = await browser.newPage();
      await page.goto(`${server.resolvedUrls.local[0]}?${query}`);
      await page.waitForFunction(() => globalThis.chat);
      return askIn(page);
    },
    close: () => Promise.all([browser.close(), server.close()]).then(() => rmSync(outDir, { recursive: true })),
  };
}
