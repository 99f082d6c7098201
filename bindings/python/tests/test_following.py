import asyncio

import jsofar
import pytest
from conftest import chat_call, compact, sse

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
    assert (
        reader.history() == reader.turn.history() and reader.tool_results({"a": "ok"})[0]["content"] == "ok"
    )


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
