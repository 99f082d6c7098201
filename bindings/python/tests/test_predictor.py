"""Calls that a client library hands over get the verdict of the provider's own stream."""

import contextlib
import json

import jsofar
import jsonpatch
import pytest
from conftest import WEATHER, chat_call, read
from pydantic import BaseModel, field_validator


class Pay(BaseModel):
    amount: int = 0

    @field_validator("amount")
    @classmethod
    def is_allowed(cls, amount):
        if amount == 13:
            raise KeyboardInterrupt
        assert amount < 1000
        return amount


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


def test_a_predictor_takes_calls_and_drives_patches_and_agui():
    predictor, patcher, agui, client = (
        jsofar.Predictor(tools=WEATHER),
        jsofar.Patcher(),
        jsofar.AgUi("t", "r"),
        {},
    )
    predictor.start(0, "weather")
    for delta in ('{"city": "Os', 'lo", "days": 3}'):
        assert predictor.push(0, delta) is None
        client = jsonpatch.apply_patch(client, patcher.update(predictor))
        assert client == predictor.state
    assert agui.update(predictor)[0] == {"type": "STATE_SNAPSHOT", "snapshot": client}
    assert predictor.finish(0).arguments == {"city": "Oslo", "days": 3}
    predictor.start("b", "weather")
    assert predictor.push("b", '{"days": "').code == "TYPE_MISMATCH"
    with pytest.raises(jsofar.Refused) as raised:
        predictor.finish("b")
    assert (raised.value.kind, predictor.state) == ("ARGUMENTS_NOT_JSON", client)


@pytest.mark.parametrize("reason", ["stop", "length", None])
@pytest.mark.parametrize("arguments", [{"amount": 15}, {"amount": 1500}, {}, {"note": "\ud83d"}])
def test_arguments_that_a_server_parsed_are_judged_as_by_a_reader(arguments, reason):
    call = {"index": 0, "id": "a", "function": {"name": "Pay", "arguments": arguments}}
    reader = read([{"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": reason}]}], tools=[Pay])
    predictor = jsofar.Predictor(tools=[Pay])
    predictor.start(0, "Pay")
    with contextlib.suppress(jsofar.Refused):
        predictor.push_parsed(0, arguments)
    ready = [each.parsed for each in predictor.end(reason).values() if isinstance(each, jsofar.Committed)]
    assert ready == [call.parsed for call in reader.turn.calls if call.status == "ready"]
    assert bool(ready) == (reason == "stop" and arguments in ({"amount": 15}, {}))
    assert predictor.state == reader.state


def test_each_key_gets_its_own_verdict_among_calls_with_and_without_a_model():
    predictor = jsofar.Predictor(tools=[Pay, *WEATHER], per_call=True)
    calls = [("Pay", '{"amount": 1500}'), ("weather", "{}"), ("Pay", "{"), ("Pay", '{"amount": "2"}')]
    for key, (name, text) in enumerate(calls):
        predictor.start(key, name)
        predictor.push(key, text)
    verdicts = predictor.end("tool_calls")
    assert [getattr(verdicts[key], "parsed", "refused") for key in range(4)] == [
        "refused",
        None,
        "refused",
        Pay(amount=2),
    ]
    with pytest.raises(jsofar.Error) as raised:
        predictor.finish(9)
    assert raised.value.kind == "unknown_call"
