// Serves the app that has been built in the current folder, and looks at it in Chromium.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

import { launchChromium } from "../chromium.js";

const server = spawn(process.execPath, ["node_modules/next/dist/bin/next", "start", "--hostname", "127.0.0.1", "--port", "0"], { stdio: ["ignore", "pipe", "inherit"] });
process.on("exit", () => server.kill());
const url = await new Promise((resolve) => createInterface(server.stdout).on("line", (line) => /http:\S+/.test(line) && resolve(line.match(/http:\S+/)[0])));
const browser = await launchChromium();
const [page, faults] = [await browser.newPage(), []];
page.on("pageerror", (error) => faults.push(error.message));
await page.goto(url);
await page.getByText("client: wri é🎨 live").waitFor();
assert.deepEqual([await page.textContent("h1"), await (await fetch(`${url}/edge`)).text(), faults], ["wri é🎨", "wri é🎨", []]);
await browser.close();
process.exit();
