"""Serves the agent's AG-UI events with predicted state among them, and the page. See README.md."""

from pathlib import Path

import jsofar
from ag_ui.core import RunAgentInput
from ag_ui.encoder import EventEncoder
from ag_ui_langgraph import LangGraphAgent  # type: ignore[import-untyped]
from agent import graph
from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from fastapi.staticfiles import StaticFiles

MAPPING = [{"state_key": "document", "tool": tool, "tool_argument": "text"} for tool in ("write", "publish")]

app = FastAPI()
agent = LangGraphAgent(name="writer", graph=graph, emit_interrupt_outcome=True, emit_raw_events=False)


@app.post("/agent")
async def run(input: RunAgentInput) -> StreamingResponse:
    events = jsofar.predict_state(agent.clone().run(input), mapping=MAPPING, input=input)
    encoder = EventEncoder()
    return StreamingResponse((encoder.encode(each) async for each in events), media_type="text/event-stream")


app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
