"""A provider's error has its status, and a paused turn says so."""

import httpx
import jsofar
import pytest


def failure(reader):
    return [(issue.status, issue.retryable) for issue in reader.turn.issues]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, (None, True)),
        ({"status_code": 401}, (401, False)),
        ({"status_code": 429, "code": "insufficient_quota"}, (429, False)),
        ({"status_code": 200, "body": {"error": {"type": "overloaded_error"}}}, (529, True)),
        ({"response": {"Error": {"Code": "throttlingException"}}}, (429, True)),
    ],
)
def test_an_exception_gives_its_status(fields, expected):
    def stream():
        yield b""
        raise type("SdkError", (Exception,), fields)

    reader = jsofar.Reader()
    with pytest.raises(Exception, match="^$"):
        list(reader.follow(stream()))
    assert failure(reader) == [expected]


def test_a_response_gives_its_status():
    reader = jsofar.Reader()
    list(reader.follow(httpx.Response(404, json={"error": "no such model"})))
    assert failure(reader) == [(404, False)]
    assert reader.turn.issues[0].detail == "no such model"


@pytest.mark.parametrize("reason", ["pause_turn", "end_turn"])
def test_a_paused_turn_says_so(reason):
    reader = jsofar.Reader()
    reader.push_event({"type": "message", "role": "assistant", "content": [], "stop_reason": reason})
    assert reader.finish().paused == (reason == "pause_turn")
