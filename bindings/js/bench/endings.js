// Prints the calls that the AI SDK runs on one response, alone and guarded. `benches/endings/compare.py` gives the dialect and the address.

import { createRequire } from "node:module";

import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import * as ai6 from "ai";
import { createAnthropic as createAnthropic6 } from "ai6-anthropic";
import { createOpenAI as createOpenAI6 } from "ai6-openai";
import * as ai7 from "ai7";
import { guard } from "jsofar/guard";

const [dialect, baseURL, ...names] = process.argv.slice(2);
const VERSIONS = [["ai", ai6, createOpenAI6, createAnthropic6], ["ai7", ai7, createOpenAI, createAnthropic]];
/** @type {Record<string, unknown[]>} */
const rows = {};
for (const [folder, { jsonSchema, streamText, tool }, openai, anthropic] of VERSIONS) {
  const title = `the AI SDK ${createRequire(import.meta.url)(`${folder}/package.json`).version}`;
  for (const [row, send] of [[title, fetch], [`${title}, guarded`, guard(fetch)]]) {
    const settings = { baseURL, apiKey: "none", fetch: send };
    const model = dialect === "anthropic" ? anthropic(settings)("claude-sonnet-4-5") : openai(settings).chat("gpt-4.1-mini");
    const ran = (rows[row] = []);
    /** @param {string} name */
    const declare = (name) => [name, tool({ inputSchema: jsonSchema({ type: "object" }), execute: (input) => ran.push([name, input]) })];
    await streamText({ model, prompt: "Go.", tools: Object.fromEntries(names.map(declare)), maxRetries: 0, onError() {} }).consumeStream();
  }
}
console.log(JSON.stringify(rows));
