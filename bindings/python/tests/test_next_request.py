"""Histories and results, through the SDKs' own serializers and types."""

import base64
import json
import uuid

import botocore.serialize
import botocore.session
import jsofar
import ollama
import pytest
from anthropic.types import MessageParam
from conftest import PROVIDERS, body_of, chat_call, sse
from google.genai.interactions import StepParam
from google.genai.types import Content
from openai.types.responses import ResponseInputItemParam
from pydantic import TypeAdapter
from test_sdks import converse

SECRET, PICTURE = b"\xff\x00secret", jsofar.ToolImage(b"\x89PNG", "image/png")


def turn_of(dialect):
    reader = jsofar.Reader()
    reader.push(body_of(dialect, [event for event in PROVIDERS[dialect]["call"] if isinstance(event, dict)]))
    return reader.finish()


def test_boto3_sends_what_the_wire_would(provider):
    redacted = {"reasoningContent": {"redactedContent": base64.b64encode(SECRET).decode()}}
    first, *rest = PROVIDERS["bedrock"]["call"]
    provider.body = body_of(
        "bedrock", [first, {"contentBlockDelta": {"contentBlockIndex": 9, "delta": redacted}}, *rest]
    )
    by_bytes, by_events = jsofar.Reader(), jsofar.Reader()
    by_bytes.push(provider.body)
    with converse(provider.url) as stream:
        list(by_events.follow(stream))
    plain, for_boto3 = (
        turn.history() + turn.tool_results({turn.calls[0].id: ["A chart", PICTURE]})
        for turn in (by_bytes.finish(), by_events.turn)
    )
    assert plain[0]["content"][0] == redacted
    operation = (
        botocore.session.get_session().get_service_model("bedrock-runtime").operation_model("Converse")
    )
    serializer = botocore.serialize.create_serializer("rest-json")
    request = serializer.serialize_to_request({"modelId": "m", "messages": for_boto3}, operation)
    assert json.loads(request["body"])["messages"] == plain


@pytest.mark.parametrize(
    ("dialect", "kind"),
    [
        ("anthropic", MessageParam),
        ("openai-responses", ResponseInputItemParam),
        ("gemini", Content),
        ("gemini-interactions", StepParam),
        ("ollama", ollama.Message),
    ],
)
def test_an_image_fits_the_sdks_types(dialect, kind):
    turn = turn_of(dialect)
    (message,) = turn.tool_results({turn.calls[0].id: ["A chart", PICTURE]})
    assert "A chart" in json.dumps(message) and "iVBORw==" in json.dumps(message)
    if dialect == "ollama":
        message["images"] = [ollama.Image(value=image) for image in message["images"]]
    adapter = TypeAdapter(list[kind], config={"arbitrary_types_allowed": True})
    read_all(adapter.validate_python([message]))


def read_all(value):
    """Pydantic checks an iterable only as it is read."""
    if isinstance(value, dict | list) or hasattr(value, "__next__"):
        for inner in value.values() if isinstance(value, dict) else value:
            read_all(inner)


def test_chat_has_no_form_for_an_image():
    turn = turn_of("openai-chat")
    with pytest.raises(jsofar.Error, match="openai-chat takes no image"):
        turn.tool_results({turn.calls[0].id: PICTURE})


def test_a_prefill_begins_the_answer():
    reader = jsofar.Reader(answer="answer", prefill="{")
    reader.push_event(
        {"type": "message", "stop_reason": "end_turn", "content": [{"type": "text", "text": '"a": 1}'}]}
    )
    assert reader.finish().answer.value == {"a": 1}


def test_a_result_may_be_any_ordinary_value():
    reader = jsofar.Reader()
    list(reader.follow(sse(chat_call("f", "{}"))))
    for result, text in [
        ({"é": uuid.UUID(int=0)}, '{"é":"0000'),
        ("a\udcff", "a\ufffd"),
        (TimeoutError(), "TimeoutError"),
    ]:
        assert text in reader.turn.tool_results({"a": result})[0]["content"]
