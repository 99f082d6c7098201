"""What `predict_state` yields for each kind of source."""

import asyncio
import inspect

import jsofar
import pytest
from ag_ui import core
from agui_client import MAPPING
from pydantic import TypeAdapter

EVENTS = [
    {"type": "RUN_STARTED", "threadId": "t", "runId": "r"},
    {"type": "TOOL_CALL_CHUNK", "toolCallId": "a", "toolCallName": "write", "delta": '{"text": "new'},
    {"type": "RAW", "event": object()},
]
SNAPSHOT = {"type": "STATE_SNAPSHOT", "snapshot": {"document": None}, "rawEvent": object()}
CALL = [
    {"type": "TOOL_CALL_START", "toolCallId": "a", "toolCallName": "write"},
    {"type": "TOOL_CALL_ARGS", "toolCallId": "a", "delta": '{"text": "new'},
]
as_object = TypeAdapter(core.Event).validate_python


def snake_case(event):
    return as_object(event).model_dump()


def deltas(events):
    return [op for event in events if event["type"] == "STATE_DELTA" for op in event["delta"]]


@pytest.mark.parametrize("kind", [dict, snake_case, as_object])
def test_it_yields_the_kind_that_it_was_given(kind):
    given = [kind(event) for event in EVENTS]
    events = list(jsofar.predict_state(given, mapping=MAPPING))
    assert events[0] is given[0] and any(event is given[2] for event in events)
    start = events[1]
    assert start == {dict: CALL[0], as_object: as_object(CALL[0])}.get(
        kind, {"type": "TOOL_CALL_START", "tool_call_id": "a", "tool_call_name": "write"}
    )
    assert all(isinstance(event, core.BaseEvent if kind is as_object else dict) for event in events)


@pytest.mark.parametrize("kind", [dict, as_object])
def test_a_changed_snapshot_is_a_copy_with_its_other_fields(kind):
    given = kind(SNAPSHOT)
    events = list(jsofar.predict_state([*map(kind, CALL), given], mapping=MAPPING))
    assert kind(SNAPSHOT | {"snapshot": {"document": "new"}}) in events and given == kind(SNAPSHOT)
    rollback = events[-2] if kind is dict else events[-2].model_dump(by_alias=True)
    assert rollback["delta"] == [{"op": "add", "path": "/document", "value": None}]


def test_raw_payloads_are_not_read():
    class Costly:
        def model_dump(self, **_):
            pytest.fail("it was serialized")

    list(jsofar.predict_state([{"type": "RAW", "event": Costly()}, CALL[0] | {"raw_event": Costly()}]))


@pytest.mark.parametrize("mapping", [MAPPING, {"document": {"tool_name": "write", "tool_argument": "text"}}])
def test_the_inputs_state_comes_back_when_the_events_stop(mapping):
    events = jsofar.predict_state(CALL, mapping=mapping, input={"state": {"document": "old"}})
    assert [op["value"] for op in deltas(events)] == ["new", "old"]


def test_a_pair_of_surrogates_may_be_cut():
    halves = [CALL[1] | {"delta": half} for half in ("\ud83d", '\ude00"}')]
    assert deltas(jsofar.predict_state(CALL + halves, mapping=MAPPING))[-2]["value"] == "new😀"


def test_the_rollback_comes_before_the_sources_error():
    def source():
        yield from CALL
        raise ConnectionError

    async def async_source():
        for event in source():
            yield event

    events = []

    async def read():
        async for event in jsofar.predict_state(async_source(), mapping=MAPPING):
            events.append(event)

    for run in (
        lambda: events.extend(jsofar.predict_state(source(), mapping=MAPPING)),
        lambda: asyncio.run(read()),
    ):
        events.clear()
        with pytest.raises(ConnectionError):
            run()
        assert deltas(events)[-1] == {"op": "remove", "path": "/document"}


@pytest.mark.parametrize("taken", [0, 2])
def test_closing_closes_the_source(taken):
    source = (event for event in CALL)
    events = jsofar.predict_state(source)
    for _ in range(taken):
        next(events)
    events.close()
    assert (inspect.getgeneratorstate(source), list(events)) == ("GEN_CLOSED", [])

    async def async_source():
        for event in CALL:
            yield event

    async def close():
        source = async_source()
        events = jsofar.predict_state(source)
        for _ in range(taken):
            await anext(events)
        await events.aclose()
        assert (source.ag_frame, [event async for event in events]) == (None, [])

    asyncio.run(close())


def test_wrong_arguments_fail_at_once():
    for wrong in ({"mapping": 5}, {"options": {"depth": 1}}, {"input": "text"}):
        with pytest.raises(ValueError):
            jsofar.predict_state([], **wrong)
    with pytest.raises(TypeError, match="got str"):
        list(jsofar.predict_state(["data: {}"]))
