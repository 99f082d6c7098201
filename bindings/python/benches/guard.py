"""What the guard adds to the CPU time in which an official SDK reads a stream, and the memory that it keeps."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import anthropic
import httpx2
import jsofar
import openai
from streams import chat_events, pieces_of

URL = "http://model.test/chat"
REQUEST: Any = {"model": "m", "messages": [], "stream": True, "max_tokens": 9, "tools": [{"name": "show"}]}


def chat_frames(pieces: list[str]) -> list[bytes]:
    return [f"data: {event}\n\n".encode() for event in [*chat_events(pieces), "[DONE]"]]


def anthropic_frames(pieces: list[str]) -> list[bytes]:
    def frame(kind: str, **fields: object) -> bytes:
        return (
            f"event: {kind}\ndata: {json.dumps({'type': kind, **fields}, separators=(',', ':'))}\n\n".encode()
        )

    deltas = ({"type": "input_json_delta", "partial_json": piece} for piece in pieces)
    return [
        frame("message_start", message={"id": "m", "role": "assistant", "content": []}),
        frame("content_block_start", index=0, content_block={"type": "tool_use", "id": "a", "name": "show"}),
        *(frame("content_block_delta", index=0, delta=delta) for delta in deltas),
        frame("content_block_stop", index=0),
        frame("message_delta", delta={"stop_reason": "tool_use"}),
        frame("message_stop"),
    ]


def client_of(frames: list[bytes]) -> httpx2.Client:
    """Each event is a chunk of its own, which is the guard's worst case."""
    return httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200, content=iter(frames))))


def read_openai(client: httpx2.Client) -> Any:
    return openai.OpenAI(api_key="none", base_url=URL, http_client=client).chat.completions.create(**REQUEST)


def read_anthropic(client: httpx2.Client) -> Any:
    return anthropic.Anthropic(api_key="none", base_url=URL, http_client=client).messages.create(**REQUEST)


def seconds(read: Callable[[httpx2.Client], Iterator[object]], client: httpx2.Client) -> float:
    start = time.process_time()
    for _ in read(client):
        pass
    return time.process_time() - start


def measure_time(name: str, read: Callable[[httpx2.Client], Iterator[object]], frames: list[bytes]) -> None:
    clients = {
        "alone": client_of(frames),
        "guarded": jsofar.guard(client_of(frames)),
        "with on_state": jsofar.guard(client_of(frames), on_state=lambda _: None),
    }
    rounds = [{case: seconds(read, client) for case, client in clients.items()} for _ in range(15)]
    for case in clients:
        each = statistics.median(times[case] for times in rounds) / len(frames)
        ratio = statistics.median(times[case] / times["alone"] for times in rounds)
        print(f"{name:10} {case:14} {each * 1e6:6.1f} µs an event {ratio:6.3f}")


def measure_memory(case: str) -> None:
    """Resident memory, since the core's is not Python's to trace. Each case needs a fresh process."""

    def resident() -> int:
        return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]) * 1024

    def unfinished() -> object:
        if case == "Reader":
            reader = jsofar.Reader()
            for frame in frames[:-3]:
                reader.push(frame)
            return reader
        client = jsofar.guard(client_of(frames))
        chunks = client.send(client.build_request("POST", URL, json=REQUEST), stream=True).iter_bytes()
        for _ in frames[:-3]:
            next(chunks)
        return chunks

    pieces = pieces_of(2000)
    frames = chat_frames(pieces)
    # The first ones use up the memory that making the frames has freed.
    kept = [unfinished() for _ in range(20)]
    before = resident()
    kept += [unfinished() for _ in range(20)]
    print(f"{case:10} keeps {(resident() - before) / 20 / len(''.join(pieces)):.2f} times the arguments")


if __name__ == "__main__":
    if sys.argv[1:]:
        measure_memory(sys.argv[1])
    else:
        measure_time("OpenAI", read_openai, chat_frames(pieces_of(200)))
        measure_time("Anthropic", read_anthropic, anthropic_frames(pieces_of(200)))
        for case in ("Reader", "guard"):
            subprocess.run([sys.executable, __file__, case], check=True)
