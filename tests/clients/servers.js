// Starting the programs under test, and a stand-in upstream, on loopback.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

/** The folder that holds `jsofar` and `examples/`. */
export const BUILD = process.env.JSOFAR_BUILD ?? fileURLToPath(new URL("../../target/debug", import.meta.url));

/**
 * Starts a program that says where it listens.
 * @param {string} program @param {string[]} args @param {Record<string, string>} env
 */
export async function listen(program, args, env = {}) {
  const child = spawn(`${BUILD}/${program}`, args, { env: { ...process.env, ...env }, stdio: ["ignore", "inherit", "pipe"] });
  /** @type {string[]} */
  const log = [];
  const [line] = await once(createInterface(child.stderr).on("line", (line) => log.push(line)), "line");
  return { child, log, url: line.replace("listening on ", "") };
}

/** @param {string[]} args @param {Record<string, string>} env */
export const gateway = (args = [], env = {}) => listen("jsofar", ["serve", "--port", "0", ...args], env);

/**
 * A chat server that answers each request with the deltas that `script` yields for it.
 * @param {(request: any) => AsyncIterable<object>} script
 */
export async function upstream(script) {
  const server = createServer(async (request, response) => {
    if (request.method === "GET") return void response.writeHead(500).end();
    const body = JSON.parse(Buffer.concat(await request.toArray()).toString());
    /** @param {object} choice */
    const send = (choice) => response.write(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for await (const delta of script(body)) send({ delta });
    send({ delta: {}, finish_reason: "tool_calls" });
    response.end("data: [DONE]\n\n");
  }).listen({ port: 0, host: "127.0.0.1", backlog: 2048 });
  await once(server, "listening");
  return { server, url: `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}/v1` };
}

/** @param {string} text @param {string} [name] */
export const callDelta = (text, name) => ({ tool_calls: [{ index: 0, id: name && "call_a", function: { name, arguments: text } }] });
