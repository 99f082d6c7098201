"""An SDK's objects as the JSON that they came from."""

import base64
import dataclasses
import datetime
import decimal
import enum
import json
import uuid
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

# What an SDK adds to an event. A snapshot repeats all the text so far.
ADDED_BY_SDKS = {"snapshot", "parsed", "parsed_arguments", "sdk_http_response"}


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True)
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date):
        return value.isoformat()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, uuid.UUID | decimal.Decimal | PurePath):
        return str(value)
    raise TypeError(f"{value!r:.80} is no JSON value, and no pydantic model")


def exact_json(value: object) -> str:
    return json.dumps(value, default=_plain, separators=(",", ":"), ensure_ascii=False)


def to_json(value: object) -> str:
    """For the caller's own values. Half of a surrogate pair becomes U+FFFD."""
    return exact_json(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def as_sent(value: Any) -> Any:
    """An SDK's model, without the fields that it filled in itself."""
    if not hasattr(value, "model_dump"):
        return value
    sent = value.model_dump(by_alias=True, exclude_unset=True, exclude=ADDED_BY_SDKS, warnings=False)
    # LangChain and AG-UI leave `type` to its default, and their events are known by it.
    kind = getattr(value, "type", None)
    return {"type": kind, **sent} if isinstance(kind, str) and isinstance(sent, dict) else sent


def plain(value: Any) -> Any:
    """For what an event may hold beside JSON's own types. A tool's output may be anything, and is not read."""
    try:
        return as_sent(value) if hasattr(value, "model_dump") else _plain(value)
    except TypeError:
        return None


def layout_of(kind: Any) -> list[tuple[str, str]] | None:
    """The attribute and the key of each field of a pydantic model; `None` if its fields cannot just be read."""
    if not hasattr(kind, "__pydantic_decorators__") or kind.__pydantic_root_model__:
        return None
    return [(name, field.serialization_alias or name) for name, field in kind.model_fields.items()]
