// Builds the folder that it is run in with Vite, and runs the result in Chromium.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

import { build, preview } from "vite";

import { launchChromium } from "../chromium.js";

await import(pathToFileURL("main.js"));
assert.equal(globalThis.result, "wri é🎨");

await build();
const server = await preview({ preview: { host: "127.0.0.1" } });
const browser = await launchChromium();
const page = await browser.newPage();
await page.goto(server.resolvedUrls.local[0]);
assert.equal(await page.evaluate(() => globalThis.result), "wri é🎨");
await browser.close();
await server.close();
