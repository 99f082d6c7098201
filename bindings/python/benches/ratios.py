"""Times each way to show a streaming value, as a ratio to joining the deltas and calling `json.loads` once."""

import asyncio
import json
import random
import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from pathlib import Path
from typing import Any

import jiter
import jsofar
import jsofar.partialjson
import jsonriver
import partialjson
import pydantic_core

WORKLOADS = Path(__file__).resolve().parents[3] / "benches/workloads"
Contender = Callable[[list[str]], object]


def cut(text: str) -> list[str]:
    """Seeded pieces of 1 to 8 characters."""
    sizes, pieces, start = random.Random(1), [], 0
    while start < len(text):
        pieces.append(text[start : (start := start + sizes.randint(1, 8))])
    return pieces


def cut_by_bytes(text: str) -> list[str]:
    """Seeded pieces of 1 to 12 bytes, each stretched to the end of a character."""
    sizes, pieces, missing = random.Random(1), list[str](), 0
    for character in text:
        if missing <= 0:
            pieces.append("")
            missing = sizes.randint(1, 12)
        pieces[-1] += character
        missing -= len(character.encode())
    return pieces


def read(workload: str) -> str:
    return (WORKLOADS / f"{workload}.json").read_text(encoding="utf-8")


def floor(deltas: list[str]) -> object:
    return json.loads("".join(deltas))


def push_only(deltas: list[str]) -> jsofar.Parser:
    parser = jsofar.Parser()
    for delta in deltas:
        parser.push(delta)
    return parser


def push_and_read(deltas: list[str]) -> tuple[jsofar.Parser, object]:
    parser = jsofar.Parser()
    for delta in deltas:
        parser.push(delta)
        shown = parser.value
    return parser, shown


def with_jsonriver(deltas: list[str]) -> None:
    async def stream() -> AsyncIterator[str]:
        for delta in deltas:
            yield delta

    async def follow() -> None:
        async for _ in jsonriver.parse(stream()):
            pass

    asyncio.run(follow())


def parse_again(parse: Callable[[Any], object], encodes: bool, deltas: list[str]) -> None:
    text = ""
    for delta in deltas:
        text += delta
        try:
            parse(text.encode() if encodes else text)
        except ValueError:
            pass


def fastest(contenders: dict[str, Contender], deltas: list[str], rounds: int) -> dict[str, float]:
    """Each one's best time, from rounds in which they take turns."""
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        for name, run in contenders.items():
            start = time.perf_counter()
            run(deltas)
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def main() -> None:
    linear: dict[str, Contender] = {
        "floor": floor,
        "push only": push_only,
        "  with finish": lambda deltas: push_only(deltas).finish(),
        "push and value": push_and_read,
        "  and finish": lambda deltas: push_and_read(deltas)[0].finish(),
    }
    peers: dict[str, Contender] = {
        "jsonriver": with_jsonriver,
        "jiter": partial(parse_again, partial(jiter.from_json, partial_mode="trailing-strings"), True),
        "pydantic-core": partial(
            parse_again, partial(pydantic_core.from_json, allow_partial="trailing-strings"), False
        ),
    }
    drop_ins: dict[str, Contender] = {
        name: partial(parse_again, module.JSONParser().parse, False)
        for name, module in (("theirs", partialjson), ("ours", jsofar.partialjson))
    }
    workloads = {name: cut(read(name)) for name in ("document", "records", "accented")} | {
        "chinese_russian": cut_by_bytes(read("chinese_russian")),
        "escaped": cut_by_bytes(json.dumps(json.loads(read("chinese_russian")))),
    }
    for workload, deltas in workloads.items():
        times = fastest(linear, deltas, 200) | fastest(peers, deltas, 1)
        for name, seconds in times.items():
            print(f"{workload:15} {name:15} {seconds * 1000:9.2f} ms {seconds / times['floor']:9.2f}")
    for workload in ("document", "records"):
        times = fastest(drop_ins, cut(read(workload)[:10_000]), 3)
        print(
            f"{workload:15} at 10 KB, the drop-in is {times['theirs'] / times['ours']:.0f} times as fast as partialjson"
        )


if __name__ == "__main__":
    main()
