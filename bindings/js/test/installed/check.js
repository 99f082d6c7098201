// Builds the folder that it is run in with Vite, and runs the result in Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";
import { build, preview } from "vite";

await import(pathToFileURL("main.js"));
assert.equal(globalThis.result, "wri é🎨");

await build();
const server = await preview({ preview: { host: "127.0.0.1" } });
const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-quic", "--disable-background-networking"] });
const page = await browser.newPage();
await page.goto(server.resolvedUrls.local[0]);
assert.equal(await page.evaluate(() => globalThis.result), "wri é🎨");
await browser.close();
await server.close();
