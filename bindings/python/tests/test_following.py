"""Following a stream to its end, and going on after it broke."""

import asyncio
import json

import jsofar
import pytest
from conftest import chat_call, compact, read, sse
from pydantic import BaseModel, Field

EVENTS = chat_call("f", '{"path": "/etc/hosts"}')
FRAMES = [f"id: {number}\ndata: {compact(event)}\n\n" for number, event in enumerate(EVENTS)]


def broken(items):
    yield from items
    raise ConnectionError


@pytest.mark.parametrize("raises", [False, True])
def test_a_stream_that_broke_is_rolled_back_and_can_be_resumed(raises):
    reader, first = jsofar.Reader(state={"f": "base"}), [*FRAMES[:4], FRAMES[4][:20]]
    if raises:
        with pytest.raises(ConnectionError):
            list(reader.follow(broken(first)))
    else:
        list(reader.follow(first))
    assert (reader.state, reader.turn.calls[0].status) == ({"f": "base"}, "refused")
    assert reader.resume().last_event_id == "3"
    assert reader.state == {"f": {"path": "/etc/"}}
    events = list(reader.follow_events(FRAMES[2:]))
    assert (reader.turn.issues, events[-1].call.arguments) == ([], {"path": "/etc/hosts"})
    assert reader.state == {"f": {"path": "/etc/hosts"}} and reader.resume() is None


def test_a_call_that_was_declined_stays_so_after_resuming():
    reader = jsofar.Reader()
    list(reader.follow(FRAMES[:3]))
    reader.decline("a", "no")
    reader.resume()
    list(reader.follow(FRAMES[3:]))
    assert reader.turn.issues[0].code == "CALL_DECLINED"


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_a_whole_body_is_one_item(kind):
    assert list(jsofar.Reader().follow(kind(sse(EVENTS))))[-1] == {"f": {"path": "/etc/hosts"}}


def test_leaving_an_async_loop_cancels_at_once():
    async def stream():
        for event in EVENTS:
            yield event

    async def leave():
        async for _ in reader.follow(stream()):
            break
        return reader.state.copy(), reader.turn.is_over

    reader = jsofar.Reader()
    assert asyncio.run(leave()) == ({}, True)


def test_a_stream_that_raises_is_rolled_back_first():
    async def broken():
        for event in chat_call("f", '{"a": 1}')[:-1]:
            yield event
        raise ConnectionError("https://secret@host")

    async def run():
        async for state in reader.follow(broken()):
            states.append(dict(state))

    reader, states = jsofar.Reader(), []
    with pytest.raises(ConnectionError):
        asyncio.run(run())
    assert states[-1] == {} and reader.turn.calls[0].arguments is None and "secret" not in repr(reader.turn)


def test_declining_and_resuming():
    frames = [
        f"id: {at}\n".encode() + sse([event]) for at, event in enumerate(chat_call("f", '{"path": "/etc"}'))
    ]
    reader = jsofar.Reader()
    reader.push(b"".join(frames[:3])[:-9])
    assert reader.resume().last_event_id == "1"
    reader.push(b"".join(frames))
    assert reader.state == {"f": {"path": "/etc"}}
    reader.decline("a", "not there")
    assert reader.state == {} and "not there" in reader.finish().tool_results({})[0]["content"]


class Pay(BaseModel):
    amount: int = Field(le=1000)


def response(amount, final_amount=None):
    """OpenAI's numbered events for one call, which has ended before the last of them."""

    def item(text):
        return {"type": "function_call", "id": "f", "call_id": "c", "name": "Pay", "arguments": text}

    first, final = (item(json.dumps({"amount": each})) for each in (amount, final_amount or amount))
    events = [
        {"type": "response.created", "response": {"id": "r", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": item("")},
        {"type": "response.output_item.done", "output_index": 0, "item": first},
        {"type": "response.completed", "response": {"id": "r", "status": "completed", "output": [final]}},
    ]
    return [event | {"sequence_number": number} for number, event in enumerate(events)]


def after_a_break(events, **options):
    reader = jsofar.Reader(tools=[Pay], **options)
    with pytest.raises(ConnectionError):
        list(reader.follow(broken(events)))
    return reader


@pytest.mark.parametrize("early_release", [False, True])
@pytest.mark.parametrize("cut", [1, 2, 3])
@pytest.mark.parametrize(("amount", "parsed"), [(99, Pay(amount=99)), (9999, None)])
def test_a_models_verdict_holds_across_a_break(amount, parsed, cut, early_release):
    events = response(amount)
    reader = after_a_break(events[:cut], early_release=early_release)
    assert reader.resume().sequence_number == cut - 1
    list(reader.follow(events[cut:]))
    [call] = reader.turn.calls
    assert (call.parsed, call.arguments) == (parsed, parsed and {"amount": amount})
    assert reader.state == ({"Pay": {"amount": amount}} if parsed else {})


def test_a_ready_call_that_the_rest_contradicts_loses_its_parsed_value():
    *first, last = response(15, final_amount=150)
    reader = after_a_break(first)
    assert reader.turn.calls[0].parsed == Pay(amount=15) and reader.resume()
    list(reader.follow([last]))
    [call] = reader.turn.calls
    assert (call.parsed, call.arguments, call.issues[0].code) == (None, None, "RELEASED_TOO_EARLY")


@pytest.mark.parametrize("end", [jsofar.Reader.cancel, jsofar.Reader.finish])
def test_a_turn_that_was_given_up_cannot_be_resumed(end):
    reader = after_a_break(response(1)[:1])
    end(reader)
    assert reader.resume() is None


def test_a_rollback_after_a_break_holds():
    *first, last = response(1)
    reader = read(first)
    assert (reader.turn.calls[0].status, reader.status("Pay")) == ("ready", "committed")
    reader.roll_back("c")
    assert reader.state == {} and reader.resume()
    list(reader.follow([last]))
    assert (reader.turn.calls[0].status, reader.state) == ("ready", {})


def test_events_go_on_after_resuming():
    reader = jsofar.Reader()
    events = list(reader.follow_events(FRAMES[:4]))
    reader.resume()
    events += reader.follow_events(FRAMES[2:])
    assert [event.type for event in events].count("call_started") == 1
    assert "".join(event.text for event in events) == '{"path": "/etc/hosts"}'
    assert [event.call.status for event in events if event.call] == ["refused", "ready"]
