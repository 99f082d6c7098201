// The stock AG-UI client against the gateway, the command line and the examples.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { after, mock, test } from "node:test";
import { promisify } from "node:util";
import { HttpAgent } from "@ag-ui/client";
import { BUILD, callDelta, gateway, listen, upstream } from "./servers.js";

const KEY = "sk-test-0123456789";
const standIn = await upstream(async function* () {
  yield* ['{"a":', '{"a":"x', '{"a":"xy"}'].map((text, index) => callDelta(text, index === 0 ? "f" : undefined));
});
const served = await gateway(["--upstream", standIn.url], { JSOFAR_UPSTREAM_KEY: KEY });
// The client only warns of a patch or a field that it drops.
const warned = mock.method(console, "warn");
after(() => {
  served.child.kill();
  standIn.server.close();
  assert.equal(warned.mock.callCount(), 0);
});

async function run(url, prompt, parameters = {}, onState = () => {}) {
  const agent = new HttpAgent({ url: `${url}/agui`, initialState: { user: 7 }, initialMessages: [{ id: "1", role: "user", content: prompt }] });
  const seen = { states: 0, ended: [], error: undefined };
  await agent.runAgent(parameters, {
    onStateChanged: () => void onState(++seen.states),
    onToolCallEndEvent: ({ toolCallArgs }) => void seen.ended.push(toolCallArgs),
    onRunErrorEvent: ({ event }) => void (seen.error = event.code),
  });
  return { ...seen, state: agent.state, messages: agent.messages };
}

test("a plan is predicted and committed, and a failed one rolled back", async () => {
  const [good, cut, invalid] = await Promise.all(["Plan it", "cut off", "break the schema"].map((prompt) => run(served.url, prompt)));
  assert.ok(good.states > 50 && good.error === undefined);
  assert.deepEqual([good.state, good.messages.map(({ role }) => role)], [{ user: 7, set_plan: good.ended[0] }, ["user", "reasoning", "assistant"]]);
  assert.deepEqual([cut.state, cut.ended, cut.error, cut.messages.at(-1).role], [{ user: 7 }, [], "ARGUMENTS_NOT_JSON", "tool"]);
  assert.deepEqual([invalid.state, invalid.ended, invalid.error], [{ user: 7 }, [], "TYPE_MISMATCH"]);
});

test("cumulative arguments from an upstream end right", async () => {
  const { state, messages } = await run(served.url, "", { tools: [{ name: "f", description: "", parameters: {} }], forwardedProps: { model: "m" } });
  assert.deepEqual([state.f, messages.at(-1).toolCalls[0].function.arguments], [{ a: "xy" }, '{"a":"xy"}']);
});

test("a failure to list the upstream's models is logged, without the key", async () => {
  const logged = once(served.child.stderr, "data");
  assert.equal((await (await fetch(`${served.url}/v1/models`)).json()).data.length, 2);
  await logged;
  assert.ok(served.log.some((line) => line.includes("upstream")) && !served.log.join().includes(KEY));
});

test("SIGTERM lets an open run finish", async () => {
  const { child, url } = await gateway();
  const exited = once(child, "exit");
  const { state, error } = await run(url, "Plan it", {}, (count) => count === 3 && child.kill("SIGTERM"));
  assert.deepEqual([state.set_plan.steps.length, error, await exited], [5, undefined, [0, null]]);
});

test("the examples run against the fixture", async (context) => {
  const env = { OPENAI_BASE_URL: `${served.url}/v1`, OPENAI_API_KEY: "none", PORT: "0" };
  const output = async (name) => (await promisify(execFile)(`${BUILD}/examples/${name}`, { env: { ...process.env, ...env } })).stdout;
  const route = await listen("examples/axum_agui", [], env);
  context.after(() => route.child.kill());
  const [parser, typed, openai, loop, { state }] = await Promise.all([...["parser", "typed", "async_openai", "agent_loop"].map(output), run(route.url, "Plan it")]);
  assert.match(parser, /finished "\/task"[^]*run it with {"task":"write","n":125,"done":false}/);
  assert.match(typed, /Some\("Zürich"\) in None\nSome\("Zürich"\) in Some\(Celsius\)/);
  assert.match(openai, /{"title":"Paint the old shed"}\nrun set_plan\n$/);
  assert.match(loop, /TYPE_MISMATCH[^]*saved 5 steps[^]*plan is saved/);
  assert.equal(state.set_plan.steps.length, 5);
});

test("the official Python client works", async () => {
  const script = new URL("openai_client.py", import.meta.url).pathname;
  const { stdout } = await promisify(execFile)(process.env.PYTHON ?? "python3", [script, `${served.url}/v1`]);
  assert.equal(stdout, "ok\n");
});

test("a thinking model gets back what it wants in its second request", async (context) => {
  const requests = [];
  const details = [{ type: "reasoning.text", text: "Hm", signature: "S" }];
  const extra = { vertex: { thought_signature: "V" } };
  const model = await upstream(async function* (request) {
    requests.push(request);
    yield { reasoning_content: "Hm", reasoning_details: details };
    yield { tool_calls: [{ ...callDelta("{}", "f").tool_calls[0], extra_content: extra }] };
  });
  const own = await gateway(["--upstream", model.url, "--model", "m"]);
  context.after(() => (own.child.kill(), model.server.close()));
  const agent = new HttpAgent({ url: `${own.url}/agui`, initialMessages: [{ id: "1", role: "user", content: "Go" }] });
  const tools = [{ name: "f", description: "", parameters: {} }];
  await agent.runAgent({ tools });
  agent.addMessage({ id: "2", role: "tool", toolCallId: "call_a", content: "done" });
  await agent.runAgent({ tools });
  assert.deepEqual(requests[1].messages[1], {
    role: "assistant",
    content: null,
    reasoning_content: "Hm",
    reasoning_details: details,
    tool_calls: [{ id: "call_a", type: "function", function: { name: "f", arguments: "{}" }, extra_content: extra }],
  });
});
