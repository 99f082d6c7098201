"""An SDK's objects as the JSON that they came from."""

import base64
import datetime
import enum
import json
from collections.abc import Mapping
from typing import Any

# What an SDK adds to an event. A snapshot repeats all the text so far.
ADDED_BY_SDKS = {"snapshot", "parsed", "parsed_arguments", "sdk_http_response"}


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(by_alias=True)
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date):
        return value.isoformat()
    raise TypeError(f"{type(value).__name__} cannot be written as JSON")


def to_json(value: object) -> str:
    return json.dumps(value, default=_plain, separators=(",", ":"))


def as_sent(value: Any) -> Any:
    """An SDK's model, without the fields that it filled in itself."""
    if not hasattr(value, "model_dump"):
        return value
    return value.model_dump(
        by_alias=True, exclude_unset=True, exclude_none=True, exclude=ADDED_BY_SDKS, warnings=False
    )


def payload_of(event: Any) -> str | None:
    """`None` for an event that an SDK's stream helper has derived from the provider's own."""
    if isinstance(event, str | bytes):
        return event if isinstance(event, str) else event.decode()
    if type(event).__module__.startswith("openai.lib.streaming.chat"):
        return payload_of(event.chunk) if event.type == "chunk" else None
    return to_json(as_sent(event))
