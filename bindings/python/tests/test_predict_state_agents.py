"""`predict_state` on the AG-UI events of LangGraph and pydantic-ai."""

import asyncio
import json
import uuid

import jsofar
import pydantic_ai
import pytest
from ag_ui.core import StateSnapshotEvent
from ag_ui_langgraph import LangGraphAgent
from agui_client import MAPPING, Client
from conftest import guide_code
from jsofar import _waiting
from jsofar.langchain import Gate
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk, ToolMessage
from langchain_core.outputs import ChatGenerationChunk
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from pydantic_ai.ui.ag_ui import AGUIAdapter

pytestmark = pytest.mark.filterwarnings("ignore:State was provided", "ignore:Pydantic serializer")

WHOLE = ['{"text": "', "a", "b", 'c"', "}"]
GROWTH = ["old", "", "a", "ab", "abc"]


class Model(BaseChatModel):
    replies: list
    _llm_type = "scripted"

    def bind_tools(self, *_, **__):
        return self

    def _generate(self, *_, **__):
        raise NotImplementedError

    async def _astream(self, *_, **__):
        def chunk(content="", **fields):
            return ChatGenerationChunk(message=AIMessageChunk(content, **fields))

        pieces, reason = self.replies.pop(0) if self.replies else (None, "stop")
        start = {"index": 0, "id": uuid.uuid4().hex, "name": "write", "args": ""}
        yield chunk(tool_call_chunks=[start]) if pieces else chunk("Done.")
        for piece in pieces or []:
            yield chunk(tool_call_chunks=[{"index": 0, "args": piece}])
        if reason is None:
            raise ConnectionError("the model is gone")
        yield chunk(response_metadata={"finish_reason": reason})


class State(AgentState):
    document: str


def graph_of(replies, asks=False):
    @tool
    def write(text: str, runtime: ToolRuntime, pages: int = 1) -> Command:
        """Writes."""
        answer = ToolMessage("saved", tool_call_id=runtime.tool_call_id)
        return Command(update={"document": text.upper(), "messages": [answer]})

    middleware = [Gate(), *([HumanInTheLoopMiddleware({"write": True})] if asks else [])]
    model = Model(replies=list(replies))
    return create_agent(
        model, [write], middleware=middleware, state_schema=State, checkpointer=InMemorySaver()
    )


def langgraph(*replies, asks=False, config=None, **options):
    graph = graph_of(replies, asks)
    return lambda input: LangGraphAgent(name="writer", graph=graph, config=config, **options).run(input)


def pydantic(*replies, asks=False, sends_state=True):
    replies = list(replies)

    async def stream(*_):
        if not replies:
            yield "Done."
            return
        pieces, reason = replies.pop(0)
        yield {0: DeltaToolCall("write", tool_call_id=uuid.uuid4().hex)}
        for piece in pieces:
            yield {0: DeltaToolCall(json_args=piece)}
        if reason is None:
            raise ConnectionError("the model is gone")

    agent = pydantic_ai.Agent(
        FunctionModel(stream_function=stream), output_type=[str, pydantic_ai.DeferredToolRequests]
    )

    @agent.tool_plain(requires_approval=asks)
    def write(text: str, pages: int = 1):
        snapshot = StateSnapshotEvent(snapshot={"document": text.upper()})
        return pydantic_ai.ToolReturn("saved", metadata=[snapshot] if sends_state else None)

    return lambda input: AGUIAdapter(agent, input).run_stream()


def asked(agent, **options):
    client = Client(agent, **options)
    asyncio.run(client.say())
    return client


both = pytest.mark.parametrize("stack", [langgraph, pydantic])


@both
@pytest.mark.parametrize("input", ["given", "found", "unknown"])
def test_a_document_grows_and_the_tools_state_wins(stack, input):
    client = asked(stack((WHOLE, "tool_calls")), input=input)
    assert (client.documents, client.statuses) == ([*GROWTH, "ABC"], ["predicted", "committed"])


def test_a_tool_that_sends_no_state_leaves_its_draft():
    client = asked(pydantic((WHOLE, "tool_calls"), sends_state=False))
    assert (client.documents, client.statuses) == (GROWTH, ["predicted", "committed"])


def test_langgraphs_own_mapping_counts():
    agent = langgraph((WHOLE, "tool_calls"), config={"metadata": {"predict_state": MAPPING}})
    assert asked(agent, mapping=None).documents == [*GROWTH, "ABC"]


@both
@pytest.mark.parametrize(
    "reply",
    [
        ([*WHOLE[:3], "c"], "length"),
        ([*WHOLE[:4], "]"], "tool_calls"),
        ([*WHOLE[:4], ', "pages": "many"}'], "tool_calls"),
        (WHOLE, None),
    ],
    ids=["cut", "malformed", "refused", "broken"],
)
def test_a_call_that_does_not_run_is_rolled_back(stack, reply):
    client = asked(stack(reply), input="found")
    assert (client.documents, client.statuses) == ([*GROWTH, "old"], ["predicted", "rolled_back"])


def test_a_whole_call_that_the_gate_refuses_is_rolled_back():
    client = asked(langgraph((WHOLE, "content_filter")))
    assert (client.documents, client.statuses) == ([*GROWTH, "old"], ["predicted", "rolled_back"])


@both
def test_a_retry_grows_anew(stack):
    client = asked(stack(([*WHOLE[:3], "c"], "length"), (WHOLE, "tool_calls")))
    assert client.documents == [*GROWTH, *GROWTH, "ABC"]


@both
def test_a_second_call_rolls_back_to_the_firsts_state(stack):
    client = asked(stack((WHOLE, "tool_calls"), (WHOLE[:2], "length")))
    # LangGraph sends the first tool's state only after the second call.
    rest = ["", "a", "abc", "ABC"] if stack is langgraph else ["ABC", "", "a", "ABC"]
    assert client.documents == GROWTH + rest


@both
def test_what_is_added_is_linear(stack):
    client = asked(stack((['{"text": "', *["word " * 2] * 1000, '"}'], "tool_calls")))
    assert client.added_bytes < 30 * 10_000 and len(client.documents) > 50


def decision(is_a_yes):
    return {"decisions": [{"type": "approve" if is_a_yes else "reject"}]}


@pytest.mark.parametrize("is_a_yes", [True, False])
@pytest.mark.parametrize("is_another_process", [False, True])
@pytest.mark.parametrize(
    ("stack", "options", "answer"),
    [
        (langgraph, {"emit_interrupt_outcome": True}, decision),
        (langgraph, {"emit_interrupt_outcome": False}, decision),
        (pydantic, {}, lambda is_a_yes: {"approved": is_a_yes}),
    ],
    ids=["outcome", "on_interrupt", "pydantic"],
)
def test_a_call_waits_for_approval(stack, options, answer, is_another_process, is_a_yes, monkeypatch):
    if is_another_process:
        monkeypatch.setattr(_waiting, "_MOST_BYTES", 0)
    client = asked(stack((WHOLE, "tool_calls"), asks=True, **options), input="found")
    assert (client.documents, client.statuses) == (GROWTH, ["predicted", "awaiting_approval"])
    asyncio.run(client.resume(answer(is_a_yes)))
    forgotten = [None, "old"] if stack is langgraph else [None]
    rest = ["ABC"] if is_a_yes else forgotten if is_another_process else ["old"]
    assert client.documents == GROWTH + rest
    assert client.statuses[-1] == ("committed" if is_a_yes else "rolled_back")


@pytest.mark.parametrize(("is_a_yes", "document"), [(True, "ABC"), (False, "old")])
def test_without_the_input_langgraphs_snapshots_settle_an_approval(is_a_yes, document):
    client = asked(langgraph((WHOLE, "tool_calls"), asks=True), input="unknown")
    asyncio.run(client.resume(decision(is_a_yes)))
    assert client.state["document"] == document


def test_an_edited_call_ends_in_the_tools_state():
    client = asked(langgraph((WHOLE, "tool_calls"), asks=True))
    edit = {"type": "edit", "edited_action": {"name": "write", "args": {"text": "xyz"}}}
    asyncio.run(client.resume({"decisions": [edit]}))
    assert client.documents[-1] == "XYZ" and "old" not in client.documents[1:]


def test_only_who_has_the_draft_gets_what_it_covers():
    client = asked(pydantic((WHOLE, "tool_calls"), asks=True))
    client.state, client.events = {}, []
    asyncio.run(client.resume({"approved": False}))
    assert '"old"' not in json.dumps(client.events)


def test_the_guides_server_runs():
    names, client = {"jsofar": jsofar, "agent": graph_of([(WHOLE, "tool_calls")])}, Client(None)
    exec(guide_code("Any AG-UI agent"), names)  # noqa: S102
    client.post(names["app"])
    assert client.documents == [*GROWTH, "ABC"]
