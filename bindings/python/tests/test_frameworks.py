"""The code of the guide to frameworks, and the frameworks' own streams and tools."""

import asyncio
import contextlib
import json
import re

import agents
import jsofar
import pydantic_ai
import pytest
import scripted
from ag_ui import core as ag_ui
from conftest import EXAMPLES, faults, read
from langchain_core.messages import AIMessageChunk

CASES = EXAMPLES.parent / "tests/cases/frameworks.jsonl"
GUIDE = (EXAMPLES.parent / "docs/guides/frameworks.md").read_text()
LANGCHAIN, PYDANTIC_AI, AGENTS_SDK = re.findall(r"^```python\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE)
agents.set_tracing_disabled(True)


@pytest.fixture(autouse=True)
def local_model(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")


async def run_pydantic_ai(names, is_streamed):
    async def drain(_, events):
        async for _ in events:
            pass

    await names["agent"].run("Pay.", event_stream_handler=drain if is_streamed else None)


async def run_agents_sdk(names, is_streamed):
    agent = names["guarded_agent"](names["pay"])
    if not is_streamed:
        return await agents.Runner.run(agent, "Pay.")
    async for _ in agents.Runner.run_streamed(agent, "Pay.").stream_events():
        pass


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize(("text", "reason", "may_run"), scripted.ENDINGS)
@pytest.mark.parametrize(
    ("code", "run"),
    [(PYDANTIC_AI, run_pydantic_ai), (AGENTS_SDK, run_agents_sdk)],
    ids=["pydantic-ai", "agents"],
)
def test_a_recipe_runs_only_a_ready_call(provider, code, run, text, reason, may_run, is_streamed):
    def pay(amount: int = 0) -> str:
        """Pays."""
        paid.append(amount)
        return "paid"

    if reason is None and not is_streamed:
        pytest.skip("only a stream can be dropped")
    paid, names, provider.body = [], {"pay": pay, "jsofar": jsofar}, scripted.chat(text, reason)
    exec(code, names)  # noqa: S102
    # A framework may raise for a bad ending by itself.
    with contextlib.suppress(*([] if may_run else [pydantic_ai.AgentRunError, agents.AgentsException])):
        asyncio.run(run(names, is_streamed))
    assert paid == ([150] if may_run else [])


def test_the_langchain_agent_is_told_why(provider):
    provider.body, names = scripted.chat(scripted.CUT, "length"), {}
    exec(LANGCHAIN, names)  # noqa: S102
    assert "token limit" in names["result"]["messages"][-1].text


@pytest.mark.parametrize(
    "declare", [pydantic_ai.Tool, agents.function_tool, lambda f: pydantic_ai.Tool(f).tool_def]
)
def test_a_frameworks_tool_is_a_declaration(declare):
    def pay(amount: int) -> str:
        return ""

    tools = jsofar.Tools([declare(pay)])
    assert (faults(tools, "pay", {"amount": 1}), faults(tools, "pay", {})[0][0]) == ([], "MISSING_REQUIRED")


@pytest.mark.parametrize("in_langgraph", [False, True])
@pytest.mark.parametrize(
    ("text", "reason", "arguments"),
    [('{"amount": 150}', "tool_calls", {"amount": 150}), ('{"amount": 15', "length", None)],
)
def test_langchains_own_chunks_are_read(text, reason, arguments, in_langgraph):
    chunks = [
        AIMessageChunk("", id="m", tool_call_chunks=[{"index": 0, "id": "a", "name": "pay", "args": text}]),
        AIMessageChunk("", id="m", response_metadata={"finish_reason": reason}),
    ]
    turn = read([(chunk, {"langgraph_node": "model"}) for chunk in chunks] if in_langgraph else chunks).turn
    assert (turn.dialect, [call.arguments for call in turn.calls]) == ("langchain", [arguments])


def test_ag_uis_own_events_are_read_and_have_no_history():
    events = [
        ag_ui.RunStartedEvent(thread_id="t", run_id="r"),
        ag_ui.ToolCallChunkEvent(tool_call_id="a", tool_call_name="pay", delta='{"amount": 150}'),
        ag_ui.RunFinishedEvent(thread_id="t", run_id="r"),
    ]
    turn = read(events).turn
    assert (turn.dialect, turn.calls[0].arguments) == ("ag-ui", {"amount": 150})
    for ask in (turn.history, lambda: turn.tool_results({"a": "paid"})):
        with pytest.raises(jsofar.Error, match="ag-ui") as raised:
            ask()
        assert raised.value.kind == "no_history"


def test_the_recorded_streams_get_their_verdicts():
    cases = [json.loads(line) for line in CASES.read_bytes().splitlines()]
    assert cases
    for case in cases:
        expected, lines = case["expect"], [line.removeprefix("data: ") for line in case["stream"].split("\n")]
        for stream in (case["stream"], [json.loads(line) for line in lines if line not in ("", "[DONE]")]):
            turn = read(stream).turn
            ready = [
                {"name": call.name, "arguments": call.arguments}
                for call in turn.calls
                if call.status == "ready"
            ]
            assert (turn.dialect, ready) == (expected["dialect"], expected["calls"]), case["name"]
            assert expected["ok"] in (None, not turn.issues), case["name"]
