import asyncio
import contextlib
import functools
import json
import subprocess
import sys
import warnings
from typing import Annotated

import jsofar
import pytest
import scripted
from conftest import faults, sse
from jsofar.langchain import Gate
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_model_call
from langchain.agents.structured_output import ToolStrategy
from langchain.tools import ToolRuntime
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import AIMessage
from langchain_core.tools import InjectedToolArg, Tool, tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel
from scripted import CUT, ENDINGS, WHOLE

ASK = {"messages": ["Pay."]}
THREAD = {"configurable": {"thread_id": "t"}}


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    @tool
    def pay(runtime: ToolRuntime, amount: int = 0):
        """Pays."""
        paid.append(amount)
        return "paid"

    return pay


def openai(provider, **options):
    return ChatOpenAI(model="m", base_url=provider.url, api_key="none", max_retries=0, **options)


async def collect(stream):
    return [item async for item in stream]


WAYS = {
    "invoke": lambda agent: agent.invoke(ASK),
    "ainvoke": lambda agent: asyncio.run(agent.ainvoke(ASK)),
    "stream": lambda agent: list(agent.stream(ASK, stream_mode=["messages", "values"]))[-1][1],
    "astream": lambda agent: asyncio.run(collect(agent.astream(ASK, stream_mode=["messages", "values"])))[-1][
        1
    ],
    "events": lambda agent: agent.stream_events(ASK, version="v3").output,
}


def assert_judged(run, paid, may_run, reason):
    # LangChain itself may raise for a stream that has no ending.
    with contextlib.suppress(*([] if reason else [Exception])):
        *_, answer, last = run()["messages"]
        assert (answer.status, last.text) == ("success" if may_run else "error", answer.text)
        assert may_run or " in pay" in answer.text
    assert paid == ([150] if may_run else [])


@pytest.mark.filterwarnings("ignore:.*v3")
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("text", "reason", "may_run"), ENDINGS)
def test_only_a_ready_call_runs(provider, pay, paid, way, text, reason, may_run):
    provider.body = scripted.chat(text, reason)
    agent = create_agent(openai(provider), [pay], middleware=[Gate()])
    assert_judged(lambda: WAYS[way](agent), paid, may_run, reason)


@pytest.mark.parametrize("version", ["v0", "v1"])
@pytest.mark.parametrize(("text", "reason", "may_run"), ENDINGS)
def test_only_a_ready_call_of_anthropics_runs(provider, pay, paid, text, reason, may_run, version):
    provider.body = scripted.anthropic(text, reason)
    model = ChatAnthropic(
        model="m", base_url=provider.url, api_key="none", streaming=True, output_version=version
    )
    assert_judged(lambda: create_agent(model, [pay], middleware=[Gate()]).invoke(ASK), paid, may_run, reason)


def test_the_gate_needs_no_import_of_its_own():
    code = "import sys, jsofar; assert 'langchain' not in sys.modules; jsofar.langchain.Gate()"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_without_the_gate_a_cut_call_runs(provider, pay, paid):
    provider.body = scripted.chat(CUT, "tool_calls")
    WAYS["stream"](create_agent(openai(provider), [pay]))
    assert paid == [15]


def test_concurrent_runs_do_not_mix(provider, pay, paid):
    def answer(request):
        amount = int(request["messages"][0]["content"])
        return scripted.chat(f'{{"amount": {amount}' + "}" * (amount % 2), "tool_calls")(request)

    provider.body = answer
    agent = create_agent(openai(provider, streaming=True), [pay], middleware=[Gate()])
    asks = [{"messages": [str(amount)]} for amount in range(6)]
    agent.batch(asks)
    asyncio.run(agent.abatch(asks))
    assert sorted(paid) == [1, 1, 3, 3, 5, 5]


def test_a_verdict_outlives_its_gate_in_a_checkpoint(provider, pay, paid):
    def answer(request):
        body = scripted.chat(WHOLE, "tool_calls")(request).splitlines(keepends=True)
        cut = {"index": 1, "id": "b", "function": {"name": "pay", "arguments": CUT}}
        extra = {**scripted.HEAD, "choices": [{"index": 0, "delta": {"tool_calls": [cut]}}]}
        return b"".join([*body[:-2], f"data: {json.dumps(extra)}\n\n".encode() * (len(body) > 2), *body[-2:]])

    provider.body, saver = answer, InMemorySaver()
    for ask, expected in [(ASK, []), (None, [150])]:
        model = openai(provider, streaming=True)
        agent = create_agent(
            model, [pay], middleware=[Gate()], checkpointer=saver, interrupt_before=["tools"]
        )
        messages = agent.invoke(ask, THREAD)["messages"]
        assert paid == expected
    assert {each.tool_call_id: each.status for each in messages[2:-1]} == {"a": "success", "b": "error"}


@pytest.mark.parametrize("streaming", [False, True])
def test_a_call_that_anthropics_fallback_withdraws_does_not_run(provider, pay, paid, streaming):
    def answer(request):
        calls = [
            {"type": "tool_use", "id": f"t{n}", "name": "pay", "input": {"amount": n}} for n in (1, 2, 3)
        ]
        blocks = [calls[0], {"type": "fallback"}, *calls[1:]] if len(request["messages"]) == 1 else []
        usage, ending = {"input_tokens": 1, "output_tokens": 1}, {"stop_reason": "tool_use"}
        message = {
            "id": f"m{len(blocks)}",
            "type": "message",
            "role": "assistant",
            "model": "m",
            "usage": usage,
        }
        if not streaming:
            return json.dumps(message | ending | {"content": blocks}).encode()
        events = [{"type": "message_start", "message": message | {"content": []}}]
        for index, block in enumerate(blocks):
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            events.append({"type": "content_block_stop", "index": index})
        return sse(
            [*events, {"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}]
        )

    provider.body = answer
    model = ChatAnthropic(model="m", base_url=provider.url, api_key="none", streaming=streaming)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Pydantic serializer")  # The SDK does not know the block.
        create_agent(model, [pay], middleware=[Gate()]).invoke(ASK)
    assert sorted(paid) == [2, 3]


@pytest.mark.parametrize("mode", [{}, {"interrupt_mode": "per_call"}])
def test_a_reviewer_is_not_asked_about_a_cut_call(provider, pay, mode):
    provider.body = scripted.chat(CUT, "tool_calls")
    middleware = [HumanInTheLoopMiddleware({"pay": True}, **mode), Gate()]
    agent = create_agent(
        openai(provider, streaming=True), [pay], middleware=middleware, checkpointer=InMemorySaver()
    )
    result = agent.invoke(ASK, THREAD)
    assert ("__interrupt__" in result, result["messages"][2].status) == (False, "error")


@pytest.mark.parametrize("way", ["invoke", "astream"])
@pytest.mark.parametrize("texts", [[CUT] * 3, [CUT, CUT, WHOLE, CUT, CUT, CUT], [""] * 3])
def test_a_model_that_is_always_refused_is_not_asked_for_ever(provider, pay, paid, way, texts):
    left = list(texts)

    def answer(request):
        text = left.pop(0)
        reply = scripted.chat(text, "tool_calls" if text == WHOLE else "length")
        return reply(request | {"messages": [{"role": "user"}]})

    provider.body = answer
    with pytest.raises(jsofar.Refused, match="token limit"):
        WAYS[way](create_agent(openai(provider), [pay], middleware=[Gate(max_retries=2)]))
    assert (left, paid) == ([], [150] * texts.count(WHOLE))


def test_a_plain_function_is_told_from_a_tool():
    with pytest.raises(TypeError, match="collect is a plain function"):
        jsofar.Reader(tools=[collect])


@pytest.mark.parametrize("text", [WHOLE, CUT])
def test_structured_output_is_never_a_repair(provider, text):
    class Bill(BaseModel):
        amount: int

    def answer(request):
        is_retry = request["messages"][-1]["role"] == "tool"
        return scripted.chat(WHOLE if is_retry else text, "tool_calls", "Bill")(
            request | {"messages": [{"role": "user"}]}
        )

    provider.body = answer
    agent = create_agent(
        openai(provider, streaming=True), middleware=[Gate()], response_format=ToolStrategy(Bill)
    )
    assert agent.invoke(ASK)["structured_response"] == Bill(amount=150)


def test_a_call_that_no_model_vouches_for_is_refused(provider, pay, paid):
    @wrap_model_call
    def invent(request, handler):
        calls = [{"id": "x", "name": "pay", "args": {}}] if len(request.messages) == 1 else []
        return AIMessage("", tool_calls=calls)

    messages = create_agent(openai(provider), [pay], middleware=[Gate(), invent]).invoke(ASK)["messages"]
    assert (paid, messages[2].status) == ([], "error")


@pytest.mark.parametrize(("text", "last"), [(WHOLE, {"pay": {"amount": 150}}), (CUT, {})])
def test_the_predicted_state_is_streamed(provider, pay, text, last):
    provider.body = scripted.chat(text, "tool_calls")
    agent = create_agent(openai(provider), [pay], middleware=[Gate(stream_state=True)])
    states = [each["predicted_state"] for each in agent.stream(ASK, stream_mode="custom")]
    assert (states[0], states[-1]) == ({"pay": {}}, last)


def test_streamed_state_can_be_sent_as_json_at_any_length(provider, pay, monkeypatch):
    monkeypatch.setattr(scripted, "chat_call", functools.partial(scripted.chat_call, size=500))
    arguments = {"amount": 150, "lines": [0] * 1500}
    provider.body = scripted.chat(json.dumps(arguments), "tool_calls")
    agent = create_agent(openai(provider), [pay], middleware=[Gate(stream_state=True)])
    sent = [json.dumps(each["predicted_state"]) for each in agent.stream(ASK, stream_mode="custom")]
    assert json.loads(sent[-1]) == {"pay": arguments}


@pytest.mark.parametrize(
    "modes",
    [
        {"stream_mode": "messages"},
        {"stream_mode": ["updates", "messages"], "subgraphs": True},
        {"stream_mode": ["updates", "messages"], "version": "v2"},
    ],
)
def test_a_reader_follows_a_model_and_a_graph(provider, pay, modes):
    provider.body = scripted.chat(WHOLE, "tool_calls")
    agent = create_agent(openai(provider), [pay])
    readers = [jsofar.Reader(tools=[pay]) for _ in range(3)]
    list(readers[0].follow(openai(provider).stream("Pay.")))
    list(readers[1].follow(agent.stream(ASK, **modes)))
    asyncio.run(collect(readers[2].follow(agent.astream(ASK, **modes))))
    for reader in readers:
        assert (reader.turn.issues, [call.parsed.amount for call in reader.turn.calls]) == ([], [150])


def test_a_tool_is_not_asked_for_what_is_injected():
    @tool
    def send(to: str, user: Annotated[str, InjectedToolArg]):
        """Sends."""

    tools = jsofar.Tools([send, Tool("search", lambda query: "", "Searches."), {"type": "web_search"}])
    assert faults(tools, "send", {"to": "a"}) == faults(tools, "search", {"__arg1": "a"}) == []
    assert faults(tools, "send", {}) == [("MISSING_REQUIRED", "/to")]
