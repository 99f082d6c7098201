"""Between tools' results and an SDK's messages."""

import base64
import json
from dataclasses import dataclass
from typing import Any

from ._wire import to_json


@dataclass(frozen=True)
class ToolImage:
    """An image in a tool's result: its file's bytes or their base64, and a media type such as `image/png`."""

    data: bytes | str
    media_type: str


def result_record(call_id: str, result: object) -> list[object]:
    items = result if isinstance(result, list | tuple) else [result]
    images = [[item.data, item.media_type] for item in items if isinstance(item, ToolImage)]
    rest = [item for item in items if not isinstance(item, ToolImage)] if images else [result]
    has_failed = any(isinstance(item, BaseException) for item in rest)
    return [call_id, "\n".join(map(_as_text, rest)), has_failed, images]


def _as_text(result: object) -> str:
    if isinstance(result, BaseException):
        return str(result) or type(result).__name__
    return result if isinstance(result, str) else to_json(result)


def messages_from(reply: str, wants_bytes: bool) -> list[Any]:
    messages, paths = json.loads(reply)
    for path in paths if wants_bytes else []:
        _decode(messages, path)
    return list(messages)


def _decode(value: Any, path: list[str]) -> None:
    key, *rest = path
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict) and key in item:
            if rest:
                _decode(item[key], rest)
            elif isinstance(item[key], str):
                item[key] = base64.b64decode(item[key])
