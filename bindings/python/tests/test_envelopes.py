"""LangGraph's parts, as the objects that its SDK gives."""

import itertools
import operator

import pytest
from conftest import read
from langchain_core.messages import AIMessageChunk
from langgraph_sdk.schema import StreamPart

NODE = {"langgraph_node": "model", "langgraph_step": 1}


def chunks(last, reason):
    entries = [{"name": "pay", "id": "a", "args": '{"amount": '}, {"args": last}]
    messages = [AIMessageChunk("", id="m", tool_call_chunks=[{"index": 0, **entry}]) for entry in entries]
    return [*messages, AIMessageChunk("", id="m", response_metadata={"finish_reason": reason})]


def as_json(message):
    return message.model_dump(mode="json")


STREAMS = {
    "tuples": lambda chunks: [StreamPart("messages", [as_json(chunk), NODE]) for chunk in chunks],
    "typed parts": lambda chunks: [
        {"type": "messages", "ns": [], "data": [as_json(chunk), NODE]} for chunk in chunks
    ],
    "sums": lambda chunks: [
        StreamPart("messages/partial", [as_json(message)])
        for message in itertools.accumulate(chunks, operator.add)
    ],
}


@pytest.mark.parametrize("wrap", STREAMS.values(), ids=STREAMS)
def test_a_part_gives_its_call_and_other_modes_are_not_looked_at(wrap):
    no_json = {}
    no_json["itself"] = no_json
    for last, reason, arguments in [("150}", "tool_calls", {"amount": 150}), ("15", "length", None)]:
        turn = read([StreamPart("values", no_json), *wrap(chunks(last, reason))]).turn
        assert [call.arguments for call in turn.calls] == [arguments]
