"""Times `follow` on one call in chat chunks of five characters, as a ratio to `json.loads` of each event."""

import json
import time
from collections.abc import Callable, Iterable
from typing import Any

import jsofar
from langchain_core.messages import AIMessageChunk
from openai._models import construct_type
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat import ChatCompletionChunk
from pydantic import BaseModel


class Row(BaseModel):
    id: int
    name: str
    price: float
    tags: list[str]


class Table(BaseModel):
    rows: list[Row]


def pieces_of(rows: int) -> list[str]:
    table = [{"id": n, "name": f"Item number {n}", "price": n + 0.5, "tags": ["new"]} for n in range(rows)]
    text = json.dumps({"rows": table})
    return [text[at : at + 5] for at in range(0, len(text), 5)]


def chat_events(pieces: list[str]) -> list[str]:
    def event(delta: object, reason: str | None = None) -> str:
        head = {"id": "chatcmpl-0123456789abcdefghijklmnopqrs", "object": "chat.completion.chunk"}
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": reason}
        body = head | {"created": 1798000000, "model": "gpt-4.1-mini", "choices": [choice]}
        return json.dumps(body, separators=(",", ":"))

    start = {"index": 0, "id": "a", "type": "function", "function": {"name": "show", "arguments": ""}}
    deltas = [{"tool_calls": [{"index": 0, "function": {"arguments": piece}}]} for piece in pieces]
    return [*map(event, [{"role": "assistant", "tool_calls": [start]}, *deltas]), event({}, "tool_calls")]


def langchain_chunks(pieces: list[str]) -> list[AIMessageChunk]:
    def chunk(calls: Any, **metadata: str) -> AIMessageChunk:
        return AIMessageChunk(
            "",
            id="lc_run--1",
            tool_call_chunks=calls,
            response_metadata={"model_provider": "openai", **metadata},
        )

    calls = [{"id": "a", "name": "show", "args": ""}, *({"args": piece} for piece in pieces)]
    return [*(chunk([{"index": 0, **call}]) for call in calls), chunk([], finish_reason="tool_calls")]


def follow(stream: Iterable[Any], typed: bool = False) -> None:
    reader = jsofar.Reader(tools={"show": Table} if typed else None)
    for _ in reader.follow(stream):
        if typed:
            _ = reader.state_so_far("show", Table)
    assert reader.turn.calls[0].status == "ready"


def openai_helper(chunks: list[Any]) -> None:
    state = ChatCompletionStreamState(
        input_tools=[{"type": "function", "function": {"name": "show", "strict": True}}]
    )
    for chunk in chunks:
        state.handle_chunk(chunk)


def langchain_sum(chunks: list[AIMessageChunk]) -> None:
    total = chunks[0]
    for chunk in chunks[1:]:
        total += chunk


def seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def measure(rows: int, with_peers: bool) -> None:
    def floor() -> None:
        for event in events:
            json.loads(event)

    events, chunks = chat_events(pieces_of(rows)), langchain_chunks(pieces_of(rows))
    frames = [f"data: {event}\n\n".encode() for event in events]
    objects = [construct_type(type_=ChatCompletionChunk, value=json.loads(event)) for event in events]
    cases: dict[str, Callable[[], object]] = {
        "floor": floor,
        "bytes": lambda: follow(frames),
        "the SDK's objects": lambda: follow(objects),
        "LangChain's chunks": lambda: follow(chunks),
        "bytes, and state_so_far": lambda: follow(frames, typed=True),
    }
    rounds = [{name: seconds(run) for name, run in cases.items()} for _ in range(15 if with_peers else 3)]
    best = {name: min(times[name] for times in rounds) for name in cases}
    if with_peers:
        best["OpenAI's stream helper"] = seconds(lambda: openai_helper(objects))
        best["adding LangChain's chunks"] = seconds(lambda: langchain_sum(chunks))
    for name, taken in best.items():
        print(f"{rows:5} rows  {name:26} {taken * 1000:9.2f} ms {taken / best['floor']:9.2f}")


if __name__ == "__main__":
    measure(500, with_peers=True)
    measure(5000, with_peers=False)
