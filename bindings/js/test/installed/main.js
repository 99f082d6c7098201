// The main job, for Node and for a browser alike.

import { Parser } from "jsofar";
import { guard } from "jsofar/guard";
import { Reader } from "jsofar/reader";

const parser = new Parser();
parser.push('{"task": "wri');

const call = { index: 0, id: "a", function: { name: "note", arguments: '{"text": "é🎨"}' } };
const reader = new Reader();
reader.push(`data: ${JSON.stringify({ choices: [{ delta: { tool_calls: [call] }, finish_reason: "tool_calls" }] })}\n\n`);
globalThis.result = `${parser.value.task} ${reader.finish().calls[0].arguments.text}`;

/** @param {string} text */
async function verdictOn(text) {
  const choice = { message: { tool_calls: [{ ...call, function: { name: "note", arguments: text } }] }, finish_reason: "tool_calls" };
  const response = await guard(async () => Response.json({ choices: [choice] }))("https://example.com/chat/completions");
  return response.clone().json().then(() => "whole", (error) => error.kind);
}

globalThis.guarded = async () => `${await verdictOn("{}")} ${await verdictOn("{")}`;
