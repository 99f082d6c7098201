"""The code of the guide to frameworks, and the frameworks' own streams and tools."""

import asyncio
import dataclasses
import json
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import agents
import jsofar
import pydantic_ai
import pytest
import scripted
from ag_ui import core as ag_ui
from agui_client import Client
from conftest import EXAMPLES, GUIDE, faults, guide_code, read
from langchain_core.messages import AIMessageChunk

CASES = EXAMPLES.parent / "tests/cases/frameworks.jsonl"
agents.set_tracing_disabled(True)


@pytest.fixture(autouse=True)
def local_model(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")


POEM = '{"text": "Roses are red"}'
endings = pytest.mark.parametrize("is_whole", [True, False], ids=["whole", "cut"])


@pytest.fixture
def written(provider, is_whole):
    """The texts that the guide's tool is run with."""
    ending = (POEM, "tool_calls") if is_whole else (POEM[:-6], "length")
    provider.body = scripted.chat(*ending, name="write")
    return []


def run_section(heading, written):
    def write(text: str) -> str:
        """Saves a document."""
        written.append(text)
        return "Saved."

    names = {}
    exec(guide_code("Use it with a framework"), names)  # noqa: S102
    names["write"] = write
    exec(guide_code(heading), names)  # noqa: S102
    return names


def test_every_section_with_python_is_run_by_a_test():
    tests = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    assert [heading for heading in GUIDE if guide_code(heading) and f'("{heading}"' not in tests] == []


@endings
def test_the_langchain_agent_shows_its_call_and_is_told_why(written, is_whole, capsys):
    answer = run_section("LangChain and LangGraph", written)["result"]["messages"][-1].text
    assert written == ["Roses are red"] * 2 * is_whole
    assert ("Saved." if is_whole else "token limit") in answer
    assert "{'write': {'text': 'Roses'}}" in capsys.readouterr().out


@endings
@pytest.mark.filterwarnings("ignore:State was provided")
def test_the_pydantic_ai_server_shows_its_call_and_runs_only_a_whole_one(written, is_whole):
    client = Client(None)
    client.post(run_section("pydantic-ai", written)["app"])
    assert written == ["Roses are red"] * is_whole
    assert "Roses" in client.documents
    assert client.documents[-1] == ("Roses are red" if is_whole else "old")
    assert is_whole or "token limit" in client.events[-1]["message"]


@endings
def test_the_openai_agent_shows_its_call_and_runs_only_a_whole_one(written, is_whole, capsys):
    asyncio.run(run_section("The OpenAI Agents SDK", written)["main"]())
    printed = capsys.readouterr().out
    assert written == ["Roses are red"] * is_whole
    assert ("{'write': {'text': 'Roses" in printed, "Nothing was run" in printed) == (True, not is_whole)


@endings
def test_the_providers_sdk_gives_only_a_whole_call(written, is_whole, capsys):
    run_section("The providers' own SDKs", written)
    printed = capsys.readouterr().out
    assert "{'write': {'text': 'Roses" in printed
    assert (f"Whole: {POEM}" in printed, "Nothing was run" in printed) == (is_whole, not is_whole)


def test_the_claude_agent_sdks_messages_are_shown(monkeypatch, capsys):
    """The SDK drives a program of its own, so a stand-in gives its messages."""

    @dataclasses.dataclass
    class StreamEvent:
        event: dict
        parent_tool_use_id: str | None = None

    async def query(*, prompt, options):
        assert options.include_partial_messages
        body = scripted.anthropic(POEM, "tool_calls")({"messages": [{"content": prompt}], "stream": True})
        for event in re.findall(rb"data: (.*)", body):
            yield StreamEvent(json.loads(event))

    sdk = SimpleNamespace(query=query, ClaudeAgentOptions=SimpleNamespace)
    monkeypatch.setitem(sys.modules, "claude_agent_sdk", sdk)
    asyncio.run(run_section("The Claude Agent SDK", [])["main"]())
    assert capsys.readouterr().out.splitlines()[-1] == "{'pay': {'text': 'Roses are red'}}"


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
            assert ready == expected["calls"], case["name"]
            assert expected.get("dialect") in (None, turn.dialect), case["name"]
            assert expected["ok"] in (None, not turn.issues), case["name"]
