"""What a stock AG-UI client makes of a thread's events."""

import copy
import json
import uuid

import jsofar
import jsonpatch
from ag_ui.core import RunAgentInput
from ag_ui.encoder import EventEncoder
from fastapi.testclient import TestClient

MAPPING = [{"state_key": "document", "tool": "write", "tool_argument": "text"}]


class Client:
    def __init__(self, agent, *, input="given", mapping=MAPPING):
        self.agent, self.input, self.mapping = agent, input, mapping
        self.thread, self.state, self.messages = uuid.uuid4().hex, {"document": "old"}, []
        self.documents, self.statuses, self.events = ["old"], [], []
        self.interrupts, self.added_bytes = [], 0

    async def say(self, text="Write."):
        self.messages.append({"id": uuid.uuid4().hex, "role": "user", "content": text})
        await self.run()

    async def resume(self, payload):
        if not self.interrupts:
            return await self.run(forwardedProps={"command": {"resume": payload}})
        await self.run(
            resume=[
                {"interruptId": it["id"], "status": "resolved", "payload": payload} for it in self.interrupts
            ]
        )

    async def run(self, **more):
        fields = {"threadId": self.thread, "runId": uuid.uuid4().hex, "tools": [], "context": []}
        fields |= {"state": self.state, "messages": self.messages, "forwardedProps": {}}
        input, own = RunAgentInput.model_validate(copy.deepcopy(fields | more)), {}

        async def noted(events):
            async for event in events:
                own[id(event)] = event
                yield event

        source = self.agent(input) if self.input == "found" else noted(self.agent(input))
        given = input if self.input == "given" else None
        async for event in jsofar.predict_state(source, mapping=self.mapping, input=given):
            frame = EventEncoder().encode(event)
            self.added_bytes += 0 if id(event) in own else len(frame)
            self.apply(json.loads(frame.removeprefix("data: ")))

    def post(self, app):
        """Runs the agent that this app serves at `/agent`."""
        input = {"threadId": self.thread, "runId": "r", "state": self.state, "tools": [], "context": []}
        input |= {"messages": [{"id": "m", "role": "user", "content": "Write."}], "forwardedProps": {}}
        for frame in TestClient(app).post("/agent", json=input).text.split("\n\n")[:-1]:
            self.apply(json.loads(frame.removeprefix("data: ")))

    def apply(self, event):
        self.events.append(event)
        match event["type"]:
            case "STATE_SNAPSHOT":
                self.state = event["snapshot"]
            case "STATE_DELTA":
                self.state = jsonpatch.apply_patch(self.state, event["delta"])
            case "CUSTOM" if event["name"] == "jsofar.key":
                self.statuses.append(event["value"]["status"])
            case "MESSAGES_SNAPSHOT":
                self.messages = event["messages"]
            case "TOOL_CALL_START":
                call = {"id": event["toolCallId"], "type": "function"}
                call["function"] = {"name": event["toolCallName"], "arguments": ""}
                self.messages.append({"id": uuid.uuid4().hex, "role": "assistant", "toolCalls": [call]})
            case "TOOL_CALL_ARGS":
                self.messages[-1]["toolCalls"][0]["function"]["arguments"] += event["delta"]
            case "RUN_FINISHED":
                self.interrupts = event.get("outcome", {}).get("interrupts", [])
        if self.state.get("document") != self.documents[-1]:
            self.documents.append(self.state.get("document"))
