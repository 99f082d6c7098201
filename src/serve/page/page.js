// @ts-check

/** @typedef {any} Json */
/** @typedef {{op: string, path: string, from?: string, value?: Json}} Op */

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/**
 * Strings become text nodes here, so a model's text is never markup.
 * @param {string} tag @param {string} className @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  if (["p", "dd", "td"].includes(tag) || className === "chip") node.dir = "auto";
  for (const child of children) node.append(child);
  // Only a cell with a very long word may break it, or the table would squeeze short words too.
  if (["td", "th"].includes(tag) && /\S{16}/.test(node.textContent ?? "")) node.classList.add("long");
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
/** @type {AbortController | undefined} */
let running;
let calls = 0;
let listing = Promise.resolve();

/** A plain sentence for each code that may end a run. @type {Record<string, string>} */
const SENTENCES = {
  ARGUMENTS_NOT_JSON: "A call's arguments were cut off or malformed.",
  STREAM_INCOMPLETE: "The response stopped before its end.",
  PROVIDER_ERROR: "The model's server failed.",
  TURN_DISOWNED: "The model's server took its response back.",
  UNKNOWN_FUNCTION: "The model called a tool that does not exist.",
  LIMIT_EXCEEDED: "The response was too large.",
};

/** What each status of the model's server means. @type {Record<string, string>} */
const UPSTREAM_SENTENCES = {
  400: "The model's server rejected the request as invalid.",
  401: "The model's server did not accept the gateway's key.",
  403: "The gateway's key may not use this model.",
  404: "The model's server has no such model.",
  429: "The model's server has had too many requests, or the quota is used up.",
};
/** Deltas are laid out in blocks of this many, so that a new one does not move them all. */
const DELTAS_PER_BLOCK = 500;

const CONNECTION_LOST = "The connection to the gateway was lost.";

/** Has a sentence that is fit to show. */
class Failure extends Error {}

/** @param {any} error @returns {string} */
const sentenceFor = (error) => (error instanceof Failure ? error.message : "The gateway's answer could not be read to its end.");

/** @param {{status?: number, retryable?: boolean}} [failure] @returns {string} */
function explainFailure({ status = 0, retryable } = {}) {
  return `${UPSTREAM_SENTENCES[status] ?? SENTENCES.PROVIDER_ERROR}${retryable ? " Try again later." : ""}`;
}

/** @param {{code: string, cause?: string, path?: string, detail?: string}} issue @returns {string} */
function explain({ code, cause, path, detail }) {
  if (cause === "token_limit") return "The model reached its token limit before the call was whole.";
  if (Object.hasOwn(SENTENCES, code)) return SENTENCES[code];
  return typeof path === "string" ? `A call did not fit its tool's schema${path && ` at ${path}`}: ${detail}.` : "The response could not be trusted.";
}
/** The run's first refused call's. @type {Json} */
let firstIssue;

/** Not every browser has these yet. @type {Json} */
const { rawJSON, isRawJSON } = JSON;

/** A long number keeps its digits, on the screen and in the next request. @param {string} text @returns {Json} */
function parse(text) {
  /** @param {string} _ @param {Json} value @param {Json} [context] */
  const keepDigits = (_, value, context) => (typeof value === "number" && String(value) !== context.source ? rawJSON(context.source) : value);
  return JSON.parse(text, rawJSON && /\d{16}/.test(text) ? keepDigits : undefined);
}

/** @param {Json} value @returns {value is Record<string, Json>} */
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value) && !isRawJSON?.(value);

/** @param {Json} value @returns {Node | string} */
function render(value) {
  if (isObject(value)) {
    const rows = Object.entries(value).map(([key, member]) => [element("dt", "", key.replaceAll("_", " ")), element("dd", "", render(member))]);
    return element("dl", "", ...rows.flat());
  }
  if (!Array.isArray(value)) return isRawJSON?.(value) ? value.rawJSON : String(value);
  if (!value.every(isObject)) return element("div", "", ...value.map((item) => element("span", "chip", render(item))));
  const columns = [...new Set(value.flatMap(Object.keys))];
  /** @param {Json} row @param {string} column */
  function cell(row, column) {
    const node = element("td", "", Object.hasOwn(row, column) ? render(row[column]) : "");
    node.dataset.label = column;
    return node;
  }
  const cells = value.map((row) => columns.map((column) => cell(row, column)));
  return element("table", "", ...[columns.map((column) => element("th", "", column)), ...cells].map((row) => element("tr", "", ...row)));
}

/** @type {ReturnType<typeof setTimeout> | undefined} */
let nextDrawing;
let pauseMs = 0;
/** How far the raw deltas could be scrolled at the last drawing. */
let rawEnd = 0;
/** Blocks that begin with merged deltas. @type {Set<Element>} */
const fullBlocks = new Set();

/** Drawing takes a fifth of the time at most, however large the state has grown. */
function drawSoon() {
  nextDrawing ??= setTimeout(draw, pauseMs);
}

function draw() {
  const start = performance.now();
  clearTimeout(nextDrawing);
  nextDrawing = undefined;
  /** @param {string} key @param {Json} value @param {string} status */
  const card = (key, value, status) =>
    element("article", `card ${status}`, element("h3", "", key, element("span", "badge", status.replace("_", " "))), element("div", "value", render(value)));
  byId("state").replaceChildren(
    ...[...withdrawn].map(([key, value]) => card(key, value, "rolled_back")),
    ...Object.entries(state).filter(([key]) => !key.startsWith("jsofar.piece.")).map(([key, value]) => card(key, value, statuses.get(key) ?? "committed")),
  );
  fullBlocks.forEach(splitOffWholeLines);
  fullBlocks.clear();
  followRaw();
  pauseMs = Math.max(16, 4 * (performance.now() - start));
}

/** Keeps the latest delta in view, unless the reader has scrolled back from it. */
function followRaw() {
  const raw = byId("raw");
  const end = raw.scrollHeight - raw.clientHeight;
  if (raw.scrollTop >= Math.min(rawEnd, end) - 2) raw.scrollTop = end;
  rawEnd = end;
}

/** Gives them a block of their own. It ends where a line did anyway, so no break shows. @param {Element} block */
function splitOffWholeLines(block) {
  const [text, range] = [/** @type {Text} */ (block.firstChild), new Range()];
  /** @param {number} offset */
  function boxAt(offset) {
    range.setStart(text, offset);
    range.setEnd(text, offset + 1);
    return range.getBoundingClientRect();
  }
  if (text.length === 0) return;
  const lastLine = boxAt(text.length - 1);
  let [low, high] = [0, text.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    const { top, height } = boxAt(middle);
    if (top + height / 2 < lastLine.top) low = middle + 1;
    else high = middle;
  }
  block.before(element("span", "block", text.data.slice(0, low)));
  text.deleteData(0, low);
}

/** @param {string} pointer */
const keysOf = (pointer) => pointer.split("/").slice(1).map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));

/** @param {string} pointer @returns {Json} */
const valueAt = (pointer) => keysOf(pointer).reduce((parent, key) => parent[key], state);

/**
 * A copy with the operation applied, so that the state before it stays whole.
 * @param {Json} target @param {string[]} path @param {string} op @param {Json} [value] @returns {Json}
 */
function patched(target, [key, ...rest], op, value) {
  if (key === undefined) return value;
  if (rest.length > 0) [op, value] = ["replace", patched(target[key], rest, op, value)];
  if (Array.isArray(target)) {
    return target.toSpliced(key === "-" ? target.length : Number(key), op === "add" ? 0 : 1, ...(op === "remove" ? [] : [value]));
  }
  const copy = { ...target, [key]: value };
  if (op === "remove") delete copy[key];
  return copy;
}

/** A value that is too large for one event comes by `append` and `move`. @param {Op} operation */
function apply({ op, path, from = "", value }) {
  if (op === "append") [op, value] = ["replace", valueAt(path) + value];
  if (op === "move") [op, value, state] = ["add", valueAt(from), patched(state, keysOf(from), "remove")];
  state = patched(state, keysOf(path), op, value);
}

/** @param {string} id @param {string} kind @param {string} label */
function startRawLine(id, kind, label) {
  const line = element("p", kind, element("span", "block"));
  line.dataset.label = label;
  rawLines.set(id, line);
  byId("raw").append(line);
}

/** @param {HTMLElement | undefined} line @param {string} delta */
function addDelta(line, delta) {
  const block = line?.lastElementChild;
  if (!block) return;
  if (block.childNodes.length >= DELTAS_PER_BLOCK) {
    block.replaceChildren(new Text(block.textContent ?? ""));
    fullBlocks.add(block);
  }
  block.append(element("span", "", delta));
}

/** @param {string} text @param {string} kind @param {string} [details] */
function report(text, kind, details = "") {
  byId("details").hidden = details === "";
  byId("details-text").textContent = details;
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
      calls++;
      return startRawLine(event.toolCallId, "call", `call to ${event.toolCallName}`);
    case "REASONING_MESSAGE_CONTENT":
    case "TEXT_MESSAGE_CONTENT":
    case "TOOL_CALL_ARGS":
      return addDelta(rawLines.get(event.messageId ?? event.toolCallId), event.delta);
    case "STATE_SNAPSHOT":
      state = event.snapshot;
      return;
    case "STATE_DELTA":
      before = state;
      return event.delta.forEach(apply);
    case "CUSTOM":
      if (event.name === "jsofar.append") apply(event.value);
      if (event.name === "jsofar.key") noteStatus(event.value.key, event.value.status);
      if (event.name === "jsofar.call") firstIssue ??= event.value.issues?.[0];
      return;
    case "RUN_FINISHED":
      return report(`Finished. ${calls > 0 ? "Every call was whole and valid." : "The model made no call."}`, "finished");
    case "RUN_ERROR":
      return reportFailure(event.metadata || event.code === "PROVIDER_ERROR" ? explainFailure(event.metadata) : explain(firstIssue ?? event), event.message);
  }
}

/** @param {string} sentence @param {string} [details] */
function reportFailure(sentence, details) {
  report(`${withdrawn.size > 0 ? "Rolled back. " : ""}${sentence}`, "failed", details);
}

/** @param {string} key @param {string} status */
function noteStatus(key, status) {
  if (status !== "rolled_back") return void statuses.set(key, status);
  if (statuses.get(key) === "predicted") withdrawn.set(key, before[key]);
  statuses.delete(key);
}

/** @param {string} route @param {RequestInit} [init] */
async function request(route, init) {
  const token = byId("token").value.trim();
  // A header cannot hold other characters, so no gateway takes a token that has them.
  const headers = { "content-type": "application/json", authorization: `Bearer ${/^[ -~]*$/.test(token) ? token : ""}` };
  const response = await fetch(route, { ...init, headers }).catch(() => {
    throw new Failure("The gateway could not be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    byId("token").hidden = false;
    throw new Failure(token === "" ? "Enter this gateway's token." : "That token is wrong.");
  }
  const reason = await response.json().then((body) => `: ${body.error.message}`).catch(() => "");
  throw new Failure(`The gateway answered with status ${response.status}${reason}.`);
}

/** @param {string} prompt @param {AbortSignal} signal */
async function run(prompt, signal) {
  const stopped = new Promise((_, reject) => signal.addEventListener("abort", reject));
  await Promise.race([stopped, listing.then(() => (byId("model").value === "" ? listModels() : undefined))]);
  const id = String(Date.now());
  const body = JSON.stringify({
    threadId: "page",
    runId: id,
    state,
    messages: [{ id, role: "user", content: prompt }],
    tools: [JSON.parse(byId("tool").textContent ?? "")],
    forwardedProps: { model: byId("model").value },
  });
  const response = await request("agui", { method: "POST", body, signal });
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (byId("outcome").className === "running") {
    const read = await reader.read().catch(() => undefined);
    if (!read || read.done) throw new Failure(CONNECTION_LOST);
    const lines = read.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) if (line.startsWith("data:")) receive(parse(line.slice("data:".length)));
    drawSoon();
  }
}

/** A disabled button would lose the focus, so these only say that they are. @param {AbortController} [run] */
function setRunning(run) {
  running = run;
  for (const id of ["send", "ask-cut", "ask-invalid"]) byId(id).ariaDisabled = String(run !== undefined);
  byId("stop").ariaDisabled = String(run === undefined);
  byId("model").disabled = run !== undefined;
}

/** @param {string} prompt */
async function send(prompt) {
  if (running) return;
  const [base, controller] = [state, new AbortController()];
  setRunning(controller);
  [calls, firstIssue] = [0, undefined];
  statuses.clear();
  withdrawn.clear();
  rawLines.clear();
  byId("raw").replaceChildren();
  byId("state").replaceChildren();
  drawSoon();
  report("Streaming…", "running");
  // The page scrolls only here, at the user's own act.
  byId("main").className = "started";
  if (byId("main").getBoundingClientRect().top > 0.4 * innerHeight) byId("main").scrollIntoView();
  try {
    await run(prompt, controller.signal);
  } catch (error) {
    // No rollback can arrive any more, so the page makes its own.
    for (const key of statuses.keys()) withdrawn.set(key, state[key]);
    statuses.clear();
    state = base;
    if (controller.signal.aborted) report(withdrawn.size > 0 ? "Stopped, and rolled back." : "Stopped.", "failed");
    else reportFailure(sentenceFor(error));
    controller.abort();
  }
  draw();
  setRunning();
}

function labelFixture() {
  byId("fixture").hidden = !byId("model").value.startsWith("fixture/");
  byId("wishes").hidden = byId("model").value !== "fixture/plan";
}

async function listModels() {
  /** @type {{data: {id: string}[]}} */
  const { data } = await (await request("v1/models")).json();
  const chosen = byId("model").value || (await (await request("agui")).json()).model;
  const ids = new Set([...data.map(({ id }) => id), chosen]);
  byId("model").replaceChildren(...[...ids].map((id) => new Option(id, id, false, id === chosen)));
  labelFixture();
}

function refreshModels() {
  /** @param {string} text @param {string} kind */
  const reportIfIdle = (text, kind) => void (running || report(text, kind));
  listing = listModels().then(() => reportIfIdle("Ready.", ""), (error) => reportIfIdle(sentenceFor(error), "failed"));
}

byId("form").addEventListener("submit", (event) => {
  event.preventDefault();
  void send(byId("prompt").value);
});
for (const wish of [byId("ask-cut"), byId("ask-invalid")]) {
  wish.addEventListener("click", () => void send(wish.dataset.prompt ?? ""));
}
byId("stop").addEventListener("click", () => running?.abort());
byId("model").addEventListener("change", labelFixture);
byId("token").addEventListener("change", refreshModels);
refreshModels();
