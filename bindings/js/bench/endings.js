// Prints the calls that the AI SDK runs on one response. `benches/endings/compare.py` gives the dialect and the address.

import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { jsonSchema, streamText, tool } from "ai7";

const [dialect, baseURL, ...names] = process.argv.slice(2);
const settings = { baseURL, apiKey: "none" };
const model = dialect === "anthropic" ? createAnthropic(settings)("claude-sonnet-4-5") : createOpenAI(settings).chat("gpt-4.1-mini");
/** @type {unknown[]} */
const ran = [];
/** @param {string} name */
const declare = (name) => [name, tool({ inputSchema: jsonSchema({ type: "object" }), execute: (input) => ran.push([name, input]) })];
await streamText({ model, prompt: "Go.", tools: Object.fromEntries(names.map(declare)), maxRetries: 0, onError() {} }).consumeStream();
console.log(JSON.stringify(ran));
