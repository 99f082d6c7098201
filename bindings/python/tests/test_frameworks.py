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
CODE = re.findall(r"^```python\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE)
LANGCHAIN, GUARD = CODE[0], "".join(code for code in CODE if "jsofar.guard(" in code)
agents.set_tracing_disabled(True)


@pytest.fixture(autouse=True)
def local_model(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")


@pytest.mark.parametrize(
    "run",
    [
        lambda names: names["pydantic_agent"].run("Pay."),
        lambda names: agents.Runner.run(names["openai_agent"], "Pay."),
    ],
    ids=["pydantic-ai", "agents"],
)
@pytest.mark.parametrize(("text", "may_run"), [(scripted.WHOLE, True), ("", False)])
def test_the_guarded_agents_run_only_a_whole_call(provider, run, text, may_run):
    def pay(amount: int = 0) -> str:
        """Pays."""
        paid.append(amount)
        return "paid"

    paid, names = [], {"pay": pay}
    provider.body = scripted.chat(text, "tool_calls" if may_run else "length")
    exec(GUARD, names)  # noqa: S102
    with contextlib.nullcontext() if may_run else pytest.raises(jsofar.Refused):
        asyncio.run(run(names))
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
