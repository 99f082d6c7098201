// @ts-check

/** @typedef {any} Json */
/** @typedef {{op: string, path: string, value?: Json}} Op */

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/**
 * Strings become text nodes here, so a model's text is never markup.
 * @param {string} tag @param {string} className @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  for (const child of children) node.append(child);
  return node;
}

/** @type {Record<string, Json>} */
let state = {};
/** The state before the latest patch, to show what a rollback took away. */
let before = state;
/** @type {Map<string, string>} */
const statuses = new Map();
/** @type {Map<string, Json>} */
const withdrawn = new Map();
/** @type {Map<string, HTMLElement>} */
const rawLines = new Map();
let running = new AbortController();

/** @param {Json} value @returns {value is Record<string, Json>} */
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** @param {Json} value @returns {Node | string} */
function render(value) {
  if (isObject(value)) {
    const rows = Object.entries(value).map(([key, member]) => [element("dt", "", key.replaceAll("_", " ")), element("dd", "", render(member))]);
    return element("dl", "", ...rows.flat());
  }
  if (!Array.isArray(value)) return String(value);
  if (!value.every(isObject)) return element("div", "", ...value.map((item) => element("span", "chip", render(item))));
  const columns = [...new Set(value.flatMap(Object.keys))];
  const cells = value.map((row) => columns.map((column) => element("td", "", Object.hasOwn(row, column) ? render(row[column]) : "")));
  return element("table", "", ...[columns.map((column) => element("th", "", column)), ...cells].map((row) => element("tr", "", ...row)));
}

function draw() {
  /** @param {string} key @param {Json} value @param {string} status */
  const card = (key, value, status) =>
    element("article", `card ${status}`, element("h3", "", key, element("span", "badge", status.replace("_", " "))), element("div", "value", render(value)));
  byId("state").replaceChildren(
    ...[...withdrawn].map(([key, value]) => card(key, value, "rolled_back")),
    ...Object.entries(state).map(([key, value]) => card(key, value, statuses.get(key) ?? "committed")),
  );
}

/**
 * A copy with the operation applied, so that the state before it stays whole.
 * @param {any} target @param {string[]} path @param {Op} op @returns {any}
 */
function patched(target, [key, ...rest], op) {
  if (key === undefined) return op.value;
  const copy = Array.isArray(target) ? [...target] : { ...target };
  if (rest.length === 0 && op.op === "remove") delete copy[key];
  else copy[key] = patched(target[key], rest, op);
  return copy;
}

/** @param {string} id @param {string} kind @param {string} label */
function startRawLine(id, kind, label) {
  const line = element("p", kind);
  line.dataset.label = label;
  rawLines.set(id, line);
  byId("raw").append(line);
}

/** @param {string} text @param {string} kind */
function report(text, kind) {
  byId("outcome").textContent = text;
  byId("outcome").className = kind;
}

/** @param {any} event */
function receive(event) {
  switch (event.type) {
    case "REASONING_MESSAGE_START":
      return startRawLine(event.messageId, "reasoning", "thinking");
    case "TEXT_MESSAGE_START":
      return startRawLine(event.messageId, "text", "text");
    case "TOOL_CALL_START":
      return startRawLine(event.toolCallId, "call", `call to ${event.toolCallName}`);
    case "REASONING_MESSAGE_CONTENT":
    case "TEXT_MESSAGE_CONTENT":
    case "TOOL_CALL_ARGS":
      return rawLines.get(event.messageId ?? event.toolCallId)?.append(element("span", "", event.delta));
    case "STATE_SNAPSHOT":
      state = event.snapshot;
      return;
    case "STATE_DELTA":
      before = state;
      for (const op of /** @type {Op[]} */ (event.delta)) {
        const path = op.path.split("/").slice(1).map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
        state = patched(state, path, op);
      }
      return;
    case "CUSTOM":
      if (event.name === "jsofar.key") noteStatus(event.value.key, event.value.status);
      return;
    case "RUN_FINISHED":
      return report("Finished. Every call was whole and valid.", "finished");
    case "RUN_ERROR":
      return report(`${withdrawn.size > 0 ? "Rolled back. " : ""}${event.message}`, "failed");
  }
}

/** @param {string} key @param {string} status */
function noteStatus(key, status) {
  if (status !== "rolled_back") return void statuses.set(key, status);
  if (statuses.get(key) === "predicted") withdrawn.set(key, before[key]);
  statuses.delete(key);
}

/** @param {string} route @param {RequestInit} [init] */
async function request(route, init) {
  const headers = { "content-type": "application/json", authorization: `Bearer ${byId("token").value}` };
  const response = await fetch(route, { ...init, headers });
  if (response.status === 401) byId("token").hidden = false;
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response;
}

/** @param {AbortSignal} signal */
async function run(signal) {
  const id = String(Date.now());
  const body = JSON.stringify({
    threadId: "page",
    runId: id,
    state,
    messages: [{ id, role: "user", content: byId("prompt").value }],
    tools: [JSON.parse(byId("tool").textContent ?? "")],
    forwardedProps: { model: byId("model").value },
  });
  const response = await request("agui", { method: "POST", body, signal });
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const frames = (rest + read.value).split("\n\n");
    rest = frames.pop() ?? "";
    for (const frame of frames) receive(JSON.parse(frame.slice("data: ".length)));
    byId("raw").scrollTop = byId("raw").scrollHeight;
    draw();
  }
  if (byId("outcome").className === "running") throw new Error("The connection closed before the run ended.");
}

async function send() {
  if (byId("send").disabled) return;
  const base = state;
  running = new AbortController();
  [byId("send").disabled, byId("stop").disabled] = [true, false];
  withdrawn.clear();
  byId("raw").replaceChildren();
  report("Streaming…", "running");
  try {
    await run(running.signal);
  } catch (error) {
    // No rollback can arrive any more, so the page makes its own.
    [before, state] = [state, base];
    for (const key of [...statuses.keys()]) noteStatus(key, "rolled_back");
    report(running.signal.aborted ? "Stopped, and rolled back." : /** @type {Error} */ (error).message, "failed");
  }
  draw();
  [byId("send").disabled, byId("stop").disabled] = [false, true];
}

function labelFixture() {
  byId("fixture").hidden = !byId("model").value.startsWith("fixture/");
  byId("wishes").hidden = byId("model").value !== "fixture/plan";
}

async function listModels() {
  try {
    /** @type {{data: {id: string}[]}} */
    const { data } = await (await request("v1/models")).json();
    byId("model").replaceChildren(...data.map(({ id }) => new Option(id, id, false, id === "fixture/plan")));
    report("Ready.", "");
  } catch (error) {
    report(/** @type {Error} */ (error).message, "failed");
  }
  labelFixture();
}

byId("form").addEventListener("submit", (event) => {
  event.preventDefault();
  void send();
});
for (const wish of [byId("ask-cut"), byId("ask-invalid")]) {
  wish.addEventListener("click", () => {
    byId("prompt").value = wish.dataset.prompt ?? "";
    void send();
  });
}
byId("stop").addEventListener("click", () => running.abort());
byId("model").addEventListener("change", labelFixture);
byId("token").addEventListener("change", listModels);
void listModels();
