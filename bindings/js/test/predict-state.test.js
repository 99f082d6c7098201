// `predictState` in the stock AG-UI client.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";

import { HttpAgent } from "@ag-ui/client";
import { predictState } from "jsofar/ag-ui";
import { Reader } from "jsofar/reader";
import { Subject } from "rxjs";

import { Module } from "../dist/reader/module.js";
import { connection } from "./connection.js";

const mapping = [{ state_key: "document", tool: "write", tool_argument: "text" }];
const BASE = { document: "Old", count: 1 };
const [STARTED, FINISHED] = ["RUN_STARTED", "RUN_FINISHED"].map((type) => ({ type, threadId: "t", runId: "r" }));
const START = { type: "TOOL_CALL_START", toolCallId: "a", toolCallName: "write" };
const END = { type: "TOOL_CALL_END", toolCallId: "a" };
const args = (delta) => ({ type: "TOOL_CALL_ARGS", toolCallId: "a", delta });
const result = (content) => ({ type: "TOOL_CALL_RESULT", messageId: "m", toolCallId: "a", content });
const snapshot = (snapshot) => ({ type: "STATE_SNAPSHOT", snapshot });
const DRAFT = [STARTED, START, args('{"text": "New')];
const WHOLE = [...DRAFT, args('"}'), END];

async function until(holds) {
  for (let turn = 0; turn < 10_000 && !holds(); turn++) await setImmediate();
  assert.ok(holds());
}

function client(options = { mapping }) {
  let server;
  const fetch = async (_, { signal }) => (signal.addEventListener("abort", () => server.drop(signal.reason)), server.response);
  const agent = new HttpAgent({ url: "/agent", threadId: "t", initialState: BASE, fetch }).use(predictState(options));
  const [documents, events] = [[], []];
  agent.subscribe({
    onEvent: ({ event }) => void events.push(event),
    onStateChanged: ({ state }) => void (state.document === documents.at(-1) || documents.push(state.document)),
  });
  function open(parameters) {
    server = connection();
    return { ...server, ended: agent.runAgent(parameters) };
  }
  function run(events, parameters) {
    const { send, close, ended } = open(parameters);
    send(...events);
    close();
    return ended;
  }
  const statuses = () => events.filter(({ name }) => name === "jsofar.key").map(({ value }) => value.status);
  return { agent, documents, events, statuses, open, run };
}

const MAPPINGS = {
  "a list": [{ mapping }],
  "an object": [{ mapping: { document: { tool_name: "write", tool_argument: "text" } } }],
  "the run's own event": [{}, { type: "CUSTOM", name: "PredictState", value: mapping }],
};
for (const [name, [options, ...own]] of Object.entries(MAPPINGS)) {
  test(`by ${name}, a draft outlasts stale snapshots and the agent's deltas, until the tool's state wins`, async () => {
    const { agent, documents, run } = client(options);
    const count = { type: "STATE_DELTA", delta: [{ op: "replace", path: "/count", value: 2 }] };
    const made = { type: "STATE_DELTA", delta: [{ op: "replace", path: "/document", value: "Made" }] };
    await run([STARTED, ...own, ...DRAFT.slice(1), snapshot(BASE), count, args(' one"}'), END, snapshot({ ...BASE, count: 2 }), result("ok"), made, FINISHED]);
    assert.deepEqual([documents, agent.state], [["New", "New one", "Made"], { document: "Made", count: 2 }]);
  });
}

/** What a server of ours answers a refused call with. */
function refusal() {
  const reader = new Reader();
  reader.pushEvent({ choices: [{ index: 0, delta: { tool_calls: [{ index: 0, id: "a", function: { name: "write", arguments: "{" } }] }, finish_reason: "length" }] });
  return reader.finish().toolResults({})[0].content;
}

const ENDINGS = {
  "is cut": ({ send }) => send(END, FINISHED),
  "is malformed": ({ send }) => send(args('"]'), END, FINISHED),
  "is refused": ({ send }) => send(args('"}'), END, result(refusal()), FINISHED),
  "meets RUN_ERROR": ({ send }) => send({ type: "RUN_ERROR", message: "overloaded" }),
  "is left open": ({ send }) => send(FINISHED),
  "just stops": () => {},
  "loses its connection": ({ drop }) => drop(),
  "is aborted": (_, agent) => agent.abortRun(),
};
for (const [name, end] of Object.entries(ENDINGS)) {
  test(`a call that ${name} is rolled back`, async (context) => {
    context.mock.method(console, "error", () => {});
    const { agent, statuses, open } = client();
    const run = open();
    run.send(...DRAFT);
    await until(() => agent.state.document === "New");
    end(run, agent);
    if (!/connection|aborted/.test(name)) run.close();
    const hasThrown = await run.ended.then(() => false, () => true);
    assert.deepEqual([agent.state, statuses(), hasThrown], [BASE, ["predicted", "rolled_back"], /connection|left open/.test(name)]);
  });
}

for (const [approved, document] of [[true, "New"], [false, "Old"]]) {
  test(`a call waits for approval on the screen, and the answer ${approved} leaves "${document}"`, async () => {
    const { agent, statuses, run } = client();
    await run([...WHOLE, { ...FINISHED, outcome: { type: "interrupt", interrupts: [{ id: "i", reason: "tool_call", toolCallId: "a" }] } }]);
    assert.deepEqual([agent.state.document, statuses().at(-1)], ["New", "awaiting_approval"]);
    await run([STARTED, ...(approved ? [result("ok")] : []), FINISHED], { resume: [{ interruptId: "i", status: "resolved", payload: { approved } }] });
    assert.deepEqual(agent.state, { ...BASE, document });
  });
}

test("a rollback goes back to what an earlier run has committed", async () => {
  const { documents, run } = client();
  await run([...WHOLE, result("ok"), FINISHED]);
  await run([STARTED, { ...START, toolCallId: "b" }, { ...args('{"text": "Newer'), toolCallId: "b" }]);
  assert.deepEqual(documents, ["New", "Newer", "New"]);
});

test("a character that is split between two deltas arrives whole", async () => {
  const { agent, run } = client();
  await run([...DRAFT, args("\ud83d"), args('\ude00"}'), END, FINISHED]);
  assert.equal(agent.state.document, "New😀");
});

/** The middleware alone, on events that the test gives one by one. */
function relayed(middleware, threadId = "t") {
  const [source, events] = [new Subject(), []];
  const subscription = middleware({ threadId, state: BASE, messages: [] }, { run: () => source }).subscribe((event) => events.push(event));
  return { events, subscription, send: (...all) => all.forEach((event) => source.next(event)) };
}

test("the deltas are of linear size, no text waits for 100 ms, and the agent's own events pass as they are", (context) => {
  context.mock.timers.enable({ apis: ["setTimeout"] });
  const { events, send } = relayed(predictState({ mapping }));
  const own = [...DRAFT, ...Array.from({ length: 5000 }, () => args("word"))];
  send(...own);
  const deltas = () => events.filter(({ type }) => type === "STATE_DELTA");
  const length = () => deltas().at(-1).delta.at(-1).value.length;
  assert.ok(length() < 20_003);
  context.mock.timers.tick(99);
  assert.equal(length(), 20_003);
  assert.ok(JSON.stringify(deltas()).length < 30 * 20_003);
  assert.ok(events.filter(({ type }) => /^(RUN|TOOL)_/.test(type)).every((event, index) => event === own[index]));
});

test("threads that come and go take no more and more memory", () => {
  const middleware = predictState({ mapping });
  const module = Module.withRoom();
  const sizes = [0, 1].map((round) => {
    for (let thread = 0; thread < 200; thread++) {
      const { send, subscription } = relayed(middleware, `${round} ${thread}`);
      send(...DRAFT, args(`${"x".repeat(10_000)}"}`), END, FINISHED);
      subscription.unsubscribe();
    }
    return module.exports.memory.buffer.byteLength;
  });
  assert.ok(Module.withRoom() === module && sizes[1] - sizes[0] < 1 << 20);
});

test("a bad mapping throws at once", () => assert.throws(() => predictState({ mapping: [{ tool: 1 }] })));
