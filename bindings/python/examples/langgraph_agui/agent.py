"""A LangGraph agent that writes a document, on a scripted model that needs no key."""

import asyncio
import json
import uuid
from collections.abc import AsyncIterator
from typing import Any

from jsofar.langchain import Gate
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

STORY = (
    "The lighthouse keeper counted the ships each night, and wrote their names in a green book.\n\n"
    "One winter a ship came by that had no name. She left a line empty for it, and kept the lamp lit."
)
SEQUEL = "In spring the nameless ship came back, and its captain climbed all the stairs to ask for the book."
NOTICE = "To all ships: the lighthouse will be dark on Monday, while its lamp is cleaned. Keep well out."


class ScriptedModel(BaseChatModel):
    """Put a real model in its place, such as `"openai:gpt-4.1-mini"`."""

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, *_: Any, **__: Any) -> "ScriptedModel":
        return self

    def _generate(self, *_: Any, **__: Any) -> ChatResult:
        raise NotImplementedError("this model only streams")

    async def _astream(
        self, messages: list[BaseMessage], *_: Any, **__: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        def chunk(content: str = "", **fields: Any) -> ChatGenerationChunk:
            return ChatGenerationChunk(message=AIMessageChunk(content=content, **fields))

        last = messages[-1]
        if isinstance(last, ToolMessage):
            yield chunk("I left the document as it was." if last.status == "error" else "Done.")
            yield chunk(response_metadata={"finish_reason": "stop"})
            return
        name, is_cut = "publish" if "publish" in last.text.lower() else "write", "cut" in last.text.lower()
        text = json.dumps({"text": NOTICE if name == "publish" else SEQUEL if is_cut else STORY})
        text = text[:-15] if is_cut else text
        yield chunk(tool_call_chunks=[{"index": 0, "id": uuid.uuid4().hex, "name": name, "args": ""}])
        for at in range(0, len(text), 4):
            await asyncio.sleep(0.04)
            yield chunk(tool_call_chunks=[{"index": 0, "args": text[at : at + 4]}])
        yield chunk(response_metadata={"finish_reason": "length" if is_cut else "tool_calls"})


class State(AgentState[Any]):
    document: str


def saved(text: str, runtime: ToolRuntime) -> Command[Any]:
    answer = ToolMessage("Saved.", tool_call_id=runtime.tool_call_id)
    return Command(update={"document": text, "messages": [answer]})


@tool
def write(text: str, runtime: ToolRuntime) -> Command[Any]:
    """Replaces the document."""
    return saved(text, runtime)


@tool
def publish(text: str, runtime: ToolRuntime) -> Command[Any]:
    """Replaces the document, and signs it for all to read."""
    return saved(f"{text}\n\nSigned, the keeper", runtime)


middleware: list[Any] = [Gate(), HumanInTheLoopMiddleware({"publish": True})]
graph = create_agent(
    ScriptedModel(), [write, publish], middleware=middleware, state_schema=State, checkpointer=InMemorySaver()
)
