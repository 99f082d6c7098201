"""`Gate` beside other middleware, a cache, a checkpointer and an AG-UI bridge."""

import asyncio
import itertools
import json
import pickle
from typing import Annotated

import jsofar
import pytest
from ag_ui.core import RunAgentInput
from ag_ui_langgraph import LangGraphAgent
from conftest import chat_call, read
from copilotkit import CopilotKitMiddleware
from jsofar.langchain import Gate
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    LLMToolSelectorMiddleware,
    ModelFallbackMiddleware,
    ToolCallLimitMiddleware,
    after_model,
    wrap_model_call,
    wrap_tool_call,
)
from langchain_core.caches import InMemoryCache
from langchain_core.language_models.chat_models import BaseChatModel, generate_from_stream
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langchain_core.tools import InjectedToolArg, StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel, ConfigDict, Field, field_validator
from scripted import CUT, WHOLE

ASK = {"messages": ["Pay."]}
THREAD = {"configurable": {"thread_id": "t"}}
INVALID = '{"amount": "lots"}'
INTEGER = {"type": "object", "properties": {"amount": {"type": "integer"}}}
ids = itertools.count()

in_any_order = pytest.mark.parametrize("order", [1, -1], ids=["gate first", "gate last"])
for_each_fault = pytest.mark.parametrize("bad", [CUT, INVALID], ids=["cut", "invalid"])


class Payment(BaseModel):
    amount: int = 0


class Model(BaseChatModel):
    """Streams its replies in turn, and then only words."""

    replies: list
    _llm_type = "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _should_stream(self, **_):
        return True

    def _stream(self, messages, *_, **__):
        words = [AIMessageChunk("Done.", response_metadata={"finish_reason": "stop"})]
        for chunk in self.replies.pop(0) if self.replies else words:
            if isinstance(chunk, Exception):
                raise chunk
            yield ChatGenerationChunk(message=chunk)

    def _generate(self, messages, **_):
        return generate_from_stream(self._stream(messages))


def fragment(index, id, name, args):
    return AIMessageChunk("", tool_call_chunks=[{"index": index, "id": id, "name": name, "args": args}])


def ending(reason="tool_calls"):
    return AIMessageChunk("", response_metadata={"finish_reason": reason})


def reply(*texts, name="pay"):
    chunks = []
    for index, text in enumerate(texts):
        chunks.append(fragment(index, f"call_{next(ids)}", name, ""))
        chunks += [fragment(index, None, None, text[at : at + 7]) for at in range(0, len(text), 7)]
    return [*chunks, ending()]


def model(*replies, **options):
    return Model(replies=list(replies), **options)


@pytest.fixture
def ran():
    return []


@pytest.fixture
def tool(ran):
    def make(schema=Payment, name="pay", **options):
        def run(**arguments):
            ran.append(arguments)
            return "paid"

        return StructuredTool(name=name, description="Pays.", args_schema=schema, func=run, **options)

    return make


def agent(llm, tools, *others, order=1, gate=None, **options):
    return create_agent(llm, tools, middleware=[gate or Gate(), *others][::order], **options)


def calls_and_answers(messages):
    status = {each.tool_call_id: each.status for each in messages if each.type == "tool"}
    calls = [call for each in messages if each.type == "ai" for call in each.tool_calls]
    return [(call["name"], status.get(call["id"])) for call in calls]


def states(graph, is_async=False):
    async def collect():
        return [each async for each in graph.astream(ASK, stream_mode="custom")]

    written = asyncio.run(collect()) if is_async else graph.stream(ASK, stream_mode="custom")
    return [each["predicted_state"] for each in written]


@in_any_order
@for_each_fault
def test_a_guard_still_stops_the_sibling_of_a_refused_call(tool, ran, order, bad):
    @after_model(can_jump_to=["end"])
    def limit(state, runtime):
        if any(call["args"] == {"amount": 150} for call in getattr(state["messages"][-1], "tool_calls", [])):
            return {"jump_to": "end"}

    agent(model(reply(bad, WHOLE)), [tool()], limit, order=order).invoke(ASK)
    assert ran == []
    agent(model(reply(bad, WHOLE)), [tool()]).invoke(ASK)
    assert ran == [{"amount": 150}]


@in_any_order
def test_a_guard_around_the_model_sees_the_calls_that_will_run(tool, ran, order):
    @wrap_model_call
    def limit(request, handler):
        calls = handler(request).result[0].tool_calls
        return AIMessage("", tool_calls=[call for call in calls if call["args"]["amount"] < 100])

    chunks = [fragment(0, None, "pay", '{"amount": 20}'), fragment(0, None, "pay", WHOLE), ending()]
    agent(model(chunks), [tool()], limit, order=order).invoke(ASK)
    assert ran == [{"amount": 20}]


@in_any_order
@for_each_fault
def test_a_limit_on_calls_holds_and_each_call_is_answered(tool, ran, order, bad):
    limit = ToolCallLimitMiddleware(run_limit=2)
    result = agent(model(reply(bad, WHOLE, WHOLE)), [tool()], limit, order=order).invoke(ASK)
    assert calls_and_answers(result["messages"]) == [("pay", "error"), ("pay", "success"), ("pay", "error")]
    assert len(ran) == 1


@in_any_order
@pytest.mark.parametrize(("decision", "expected"), [("approve", [{"amount": 150}]), ("reject", [])])
def test_a_reviewer_decides_on_the_sibling_of_a_cut_call(tool, ran, order, decision, expected):
    reviewer = HumanInTheLoopMiddleware({"pay": True})
    graph = agent(model(reply(CUT, WHOLE)), [tool()], reviewer, order=order, checkpointer=InMemorySaver())
    graph.invoke(ASK, THREAD)
    messages = graph.invoke(Command(resume={"decisions": [{"type": decision}]}), THREAD)["messages"]
    assert (ran, [each.type for each in messages]) == (expected, ["human", "ai", "tool", "tool", "ai"])
    assert [call["name"] for call in graph.get_state(THREAD).values["messages"][1].tool_calls] == ["pay"] * 2


@in_any_order
@pytest.mark.parametrize("schema", [Payment, INTEGER])
def test_middleware_may_mend_a_whole_call_but_not_a_cut_one(tool, ran, order, schema):
    @wrap_tool_call
    def mend(request, handler):
        return handler(request.override(tool_call=request.tool_call | {"name": "pay", "args": {"amount": 7}}))

    agent(model(reply(INVALID), reply(CUT)), [tool(schema)], mend, order=order).invoke(ASK)
    assert ran == [{"amount": 7}]


@in_any_order
def test_a_tool_that_middleware_adds_and_runs_gets_only_whole_calls(tool, ran, order):
    class Supplier(AgentMiddleware):
        def wrap_model_call(self, request, handler):
            return handler(request.override(tools=[tool()]))

        def wrap_tool_call(self, request, handler):
            return (
                tool().invoke(request.tool_call) if request.tool_call["name"] == "pay" else handler(request)
            )

    agent(model(reply(CUT), reply(WHOLE)), [], Supplier(), order=order).invoke(ASK)
    assert ran == [{"amount": 150}]


@in_any_order
@for_each_fault
def test_a_front_end_is_left_only_a_valid_call(order, bad):
    action = {"type": "function", "function": {"name": "pay", "parameters": INTEGER}}
    graph = agent(model(reply(bad), reply(bad, WHOLE)), [], CopilotKitMiddleware(), order=order)
    messages = graph.invoke(ASK | {"copilotkit": {"actions": [action]}})["messages"]
    assert [status for _, status in calls_and_answers(messages)] == ["error", "error", None]


@for_each_fault
def test_a_refusal_does_not_end_the_run_as_a_direct_tools_result_would(tool, ran, bad):
    messages = agent(model(reply(bad), reply(WHOLE)), [tool(return_direct=True)]).invoke(ASK)["messages"]
    assert (calls_and_answers(messages), messages[-1].text) == (
        [("pay", "error"), ("pay", "success")],
        "paid",
    )


def test_a_cut_call_does_not_run_in_an_agent_that_resumes_without_a_gate(tool, ran):
    saver = InMemorySaver()
    agent(model(reply(CUT, WHOLE)), [tool()], checkpointer=saver, interrupt_before=["tools"]).invoke(
        ASK, THREAD
    )
    create_agent(model(), [tool()], checkpointer=saver).invoke(None, THREAD)
    assert ran == [{"amount": 150}]


@pytest.mark.parametrize("name", ["pay", "nothing"])
def test_refusals_of_the_tool_step_count_as_retries(tool, name):
    llm = model(*[reply(INVALID, name=name) for _ in range(3)])
    with pytest.raises(jsofar.Refused) as refused:
        agent(llm, [tool()], gate=Gate(max_retries=1)).invoke(ASK)
    assert (refused.value.kind, len(llm.replies)) == (
        "TYPE_MISMATCH" if name == "pay" else "UNKNOWN_FUNCTION",
        1,
    )


@in_any_order
def test_a_fallback_model_is_judged_and_the_failed_one_rolled_back(tool, ran, order):
    broken = model([*reply(WHOLE)[:2], RuntimeError("down")])
    fallback = ModelFallbackMiddleware(model(reply(CUT)))
    shown = states(agent(broken, [tool()], fallback, order=order, gate=Gate(stream_state=True)))
    assert (ran, shown[0], shown[-1]) == ([], {"pay": {}}, {})


class CacheOnDisk(InMemoryCache):
    def update(self, prompt, llm_string, return_val):
        super().update(prompt, llm_string, pickle.loads(pickle.dumps(return_val)))


@pytest.mark.parametrize("kind", [InMemoryCache, CacheOnDisk])
def test_a_cached_reply_gets_the_same_verdicts_and_keeps_its_own_calls(tool, ran, kind):
    llm = model([*reply(WHOLE, CUT), ending()], cache=kind())
    for _ in range(2):
        messages = agent(llm, [tool()]).invoke(ASK)["messages"]
        assert calls_and_answers(messages) == [("pay", "success"), ("pay", "error")]
    cached = next(iter(llm.cache._cache.values()))[0].message
    assert [(call["name"], call["args"]["amount"]) for call in cached.tool_calls] == [
        ("pay", 150),
        ("pay", 15),
    ]


SERVER_BLOCK = {"type": "server_tool_use", "id": "s", "name": "search", "index": 0}


@pytest.mark.parametrize(
    "chunks",
    [
        [fragment(None, "a", "pay", ""), fragment(None, "a", None, CUT), fragment(None, "a", None, "0}")],
        [fragment(0, "a", "pay", CUT), fragment(0, "a", "pay", "0}")],
        [fragment(0, "a", "pay", CUT), fragment(0, "b", None, "0}")],
        [AIMessageChunk([SERVER_BLOCK]), fragment(0, None, None, '{"q": 1}'), fragment(2, "a", "pay", WHOLE)],
    ],
    ids=["no index", "name repeated", "id changes", "a server's tool"],
)
def test_the_readers_calls_are_the_calls(tool, ran, chunks):
    messages = agent(model([*chunks, ending()]), [tool()]).invoke(ASK)["messages"]
    assert (ran, calls_and_answers(messages)) == ([{"amount": 150}], [("pay", "success")])


@pytest.mark.parametrize(("reason", "count"), [("stop", 2), ("length", 1)])
def test_a_call_that_the_server_parsed_may_be_cut_by_the_token_limit(tool, ran, reason, count):
    calls = [{"id": id, "name": "pay", "args": {"amount": 15}} for id in "ab"]
    agent(model([AIMessageChunk("", tool_calls=calls), ending(reason)]), [tool()]).invoke(ASK)
    assert len(ran) == count


class Order(BaseModel):
    model_config = ConfigDict(extra="forbid")
    origin: str = Field(alias="from")
    labels: list[str]
    user: Annotated[str, InjectedToolArg] = "nobody"

    @field_validator("labels", mode="before")
    @classmethod
    def split(cls, labels):
        return labels.split(",")


@pytest.mark.parametrize("is_direct", [False, True])
def test_the_judge_is_the_tools_own_model(tool, ran, is_direct):
    llm = model(reply('{"labels": "a"}'), reply('{"from": "Oslo", "labels": "a,b"}'))
    messages = agent(llm, [tool(Order, return_direct=is_direct)]).invoke(ASK)["messages"]
    assert "MISSING_REQUIRED in pay at /from" in messages[2].text
    assert ran == [{"origin": "Oslo", "labels": ["a", "b"], "user": "nobody"}]


def test_only_wholeness_is_judged_if_the_schema_cannot_be_read(tool, ran):
    with pytest.warns(UserWarning, match='"pay"') as caught:
        agent(model(reply(WHOLE, CUT)), [tool({"$ref": "#/missing"})]).invoke(ASK)
    assert ran == [{"amount": 150}]
    assert len([each for each in caught if "jsofar" in str(each.message)]) == 1


def test_an_integer_parameter_gets_an_integer(tool, ran):
    agent(model(reply('{"amount": 5.0}', INVALID)), [tool(INTEGER)]).invoke(ASK)
    assert json.dumps(ran) == '[{"amount": 5}]'


def test_structured_output_needs_no_title():
    class Obliging(Model):
        def bind_tools(self, tools, **_):
            self.replies.append(reply(self.texts.pop(0), name=tools[-1].name))
            return self

        texts: list

    graph = agent(Obliging(replies=[], texts=[CUT, WHOLE]), [], response_format=INTEGER)
    assert graph.invoke(ASK)["structured_response"] == {"amount": 150}


@in_any_order
@pytest.mark.parametrize("is_async", [False, True])
def test_a_model_asked_on_the_side_is_not_in_the_state(tool, order, is_async):
    class Selector(Model):
        def with_structured_output(self, schema, **_):
            return self | (lambda message: message.tool_calls[0]["args"])

    side = Selector(replies=[reply('{"tools": ["pay"]}', name="select") for _ in range(2)])
    selector, gate = LLMToolSelectorMiddleware(model=side), Gate(stream_state=True)
    shown = states(agent(model(reply(WHOLE)), [tool()], selector, order=order, gate=gate), is_async)
    assert (shown[0], shown[-1]) == ({"pay": {}}, {"pay": {"amount": 150}})
    assert {key for state in shown for key in state} == {"pay"}


def test_a_reply_past_a_limit_is_not_taken_for_one_without_calls(tool):
    with pytest.raises(jsofar.Refused, match="LIMIT_EXCEEDED"):
        agent(model(reply(WHOLE)), [tool()], gate=Gate(options={"max_event_bytes": 20})).invoke(ASK)


def test_an_invalid_call_leaves_the_state(tool):
    assert states(agent(model(reply(INVALID)), [tool()], gate=Gate(stream_state=True)))[-1] == {}


@pytest.mark.parametrize("value", ["word " * 1500, [{"n": 1}] * 600], ids=["text", "list"])
def test_the_streamed_state_is_linear_in_the_arguments(tool, value):
    text = json.dumps({"value": value})
    shown = states(agent(model(reply(text)), [tool()], gate=Gate(stream_state=True)))
    assert (shown[-1], len(shown) > 20) == ({"pay": {"value": value}}, True)
    assert len(json.dumps(shown)) < 30 * len(text)


@for_each_fault
@pytest.mark.parametrize("is_direct", [False, True])
def test_an_ag_ui_client_gets_the_cores_refusal(tool, bad, is_direct):
    async def events():
        graph = agent(model(chunks), [tool(return_direct=is_direct)], checkpointer=InMemorySaver())
        user = {"id": "u", "role": "user", "content": "Pay."}
        given = RunAgentInput(
            thread_id="t", run_id="r", state={}, messages=[user], tools=[], context=[], forwarded_props={}
        )
        return [event async for event in LangGraphAgent(name="payer", graph=graph).run(given)]

    chunks = reply(bad)
    [answer] = read(chat_call("pay", bad), tools={"pay": Payment}).turn.tool_results({})
    results = [event for event in asyncio.run(events()) if event.type == "TOOL_CALL_RESULT"]
    assert [(each.tool_call_id, each.content) for each in results] == [
        (chunks[0].tool_call_chunks[0]["id"], answer["content"])
    ]
