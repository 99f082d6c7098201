"""Calls that come through a framework get the verdict of the provider's own stream."""

import contextlib
import json

import jsofar
import pytest
from ag_ui import core as ag_ui
from conftest import EXAMPLES, chat_call
from langchain_core.messages import AIMessageChunk
from pydantic import BaseModel, field_validator

CORPUS = EXAMPLES.parent.parent / "shared/corpus/frameworks.jsonl"


class Pay(BaseModel):
    amount: int = 0

    @field_validator("amount")
    @classmethod
    def is_allowed(cls, amount):
        if amount == 13:
            raise KeyboardInterrupt
        assert amount < 1000
        return amount


def read(stream, **options):
    reader = jsofar.Reader(**options)
    list(reader.follow(stream))
    return reader


@pytest.mark.parametrize("reason", ["tool_calls", "length", "content_filter", "smoke", None])
@pytest.mark.parametrize("text", ['{"amount": 150}', '{"amount": 15', '{"amount": 1500}', "{]", ""])
def test_a_predictor_that_is_told_the_ending_agrees_with_a_reader(text, reason):
    predictor, reader = (
        jsofar.Predictor(tools={"pay": Pay}),
        read(chat_call("pay", text, reason), tools={"pay": Pay}),
    )
    predictor.start(7, "pay")
    with contextlib.suppress(jsofar.Refused):
        predictor.push(7, text)
    verdict, [call] = predictor.end(reason)[7], reader.turn.calls
    if call.status == "ready":
        assert (verdict.arguments, verdict.parsed) == (call.arguments, call.parsed)
    else:
        assert verdict.kind == call.issues[0].code
    assert (predictor.state, predictor.end(reason)) == (reader.state, {})


def test_an_ending_keeps_each_key_and_half_a_pair():
    predictor = jsofar.Predictor()
    for key, text in [("0", "{}"), (0, "{}\ud83d")]:
        predictor.start(key, "f")
        predictor.push(key, text)
    verdicts = [(key, type(verdict)) for key, verdict in predictor.end("stop").items()]
    assert verdicts == [("0", jsofar.Committed), (0, jsofar.Refused)]


def test_an_interrupted_ending_leaves_nothing_committed():
    predictor = jsofar.Predictor(tools={"pay": Pay}, per_call=True)
    for amount in (1, 13, 1500):
        predictor.start(amount, "pay")
        predictor.push(amount, json.dumps({"amount": amount}))
    with pytest.raises(KeyboardInterrupt):
        predictor.end("tool_calls")
    assert predictor.state == {}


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


@pytest.mark.skipif(not CORPUS.exists(), reason="there is no ../shared/corpus")
def test_the_recorded_streams_get_their_verdicts():
    cases = [json.loads(line) for line in CORPUS.read_bytes().splitlines()]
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
