// The stock client alone: the draft comes as ordinary state.

import { HttpAgent } from "@ag-ui/client";

const STATUSES = {
  predicted: "The model is writing…",
  awaiting_approval: "This draft waits for your approval.",
  committed: "Saved.",
  rolled_back: "Rolled back.",
};
const element = (id) => document.getElementById(id);
const agent = new HttpAgent({ url: "/agent" });

agent.subscribe({
  onStateChanged({ state }) {
    element("document").textContent = typeof state.document === "string" ? state.document : "";
  },
  onCustomEvent({ event: { name, value } }) {
    if (name !== "jsofar.key" || value.key !== "document") return;
    element("document").className = value.status;
    element("status").textContent = STATUSES[value.status];
  },
  onTextMessageEndEvent({ textMessageBuffer }) {
    element("reply").textContent = `Agent: ${textMessageBuffer}`;
  },
  onRunErrorEvent({ event }) {
    element("reply").textContent = `The run failed: ${event.message}`;
  },
});

async function run(parameters) {
  element("wishes").disabled = element("approval").hidden = true;
  element("reply").textContent = "";
  const before = agent.state;
  try {
    await agent.runAgent(parameters);
  } catch (error) {
    // No rollback can come over a lost connection.
    agent.setState(before);
    element("document").className = "rolled_back";
    element("status").textContent = `${STATUSES.rolled_back} The run failed: ${error.message}`;
  }
  const waits = agent.pendingInterrupts.length > 0;
  element("wishes").disabled = waits;
  element("approval").hidden = !waits;
}

for (const button of element("wishes").children) {
  button.onclick = () => {
    agent.addMessage({ id: crypto.randomUUID(), role: "user", content: button.textContent });
    run();
  };
}

for (const button of element("approval").children) {
  const payload = { decisions: [{ type: button.value }] };
  button.onclick = () => run({ resume: agent.pendingInterrupts.map(({ id }) => ({ interruptId: id, status: "resolved", payload })) });
}
