"""Serves AG-UI from FastAPI: `uvicorn fastapi_agui:app`, with OPENAI_API_KEY and perhaps OPENAI_BASE_URL set."""

import os
from collections.abc import AsyncIterator
from typing import Any

import jsofar
import openai
from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from pydantic import BaseModel


class Document(BaseModel):
    title: str
    document: str


class Run(BaseModel):
    threadId: str
    runId: str
    messages: list[dict[str, Any]]
    state: dict[str, Any] | None = None


app = FastAPI()
client = openai.AsyncOpenAI()
tools = jsofar.Tools({"write_document": Document})


async def chunks(run: Run) -> AsyncIterator[object]:
    stream = await client.chat.completions.create(
        model=os.environ.get("OPENAI_MODEL", "gpt-4.1-mini"),
        messages=[{"role": "user", "content": run.messages[-1]["content"]}],
        tools=[openai.pydantic_function_tool(Document, name="write_document")],
        stream=True,
    )
    async with stream:
        async for chunk in stream:
            yield chunk


@app.post("/agui")
async def agui(run: Run) -> StreamingResponse:
    events = jsofar.AgUi(run.threadId, run.runId).follow(
        jsofar.Reader(tools=tools, state=run.state), chunks(run)
    )
    return StreamingResponse((jsofar.to_sse(event) async for event in events), media_type="text/event-stream")
