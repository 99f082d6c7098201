"""AG-UI's events as the core's JSON, and back as the objects or dicts that their source uses."""

import functools
import importlib
import json
import re
from collections.abc import Mapping
from typing import Any

from ._wire import plain

# The core keeps the fields of an event that it changes, so this one tells it from an added event.
_GIVEN = "jsofar.given"
# A framework's own event may repeat all the text so far. Only a result's is read, for its status.
_UNREAD = frozenset({"raw_event", "rawEvent", "event"})


def _plain(value: Any) -> Any:
    try:
        return value.model_dump(mode="json", by_alias=True)
    except (AttributeError, TypeError, ValueError):
        return plain(value)


def field(event: Any, name: str) -> Any:
    return event.get(name) if isinstance(event, Mapping) else getattr(event, name, None)


def as_json(event: Any) -> str:
    unread = () if field(event, "type") == "TOOL_CALL_RESULT" else _UNREAD
    if isinstance(event, Mapping):
        fields = {name: value for name, value in event.items() if name not in unread}
    elif hasattr(event, "model_dump"):
        fields = event.model_dump(by_alias=True, exclude=set(unread), warnings=False)
    else:
        raise TypeError(f"expected an AG-UI event as an object or a dict, got {type(event).__name__}")
    return json.dumps(fields | {_GIVEN: True}, default=_plain, ensure_ascii=False, skipkeys=True)


@functools.cache
def _event_type() -> Any:
    return importlib.import_module("pydantic").TypeAdapter(importlib.import_module("ag_ui.core").Event)


class Spelling:
    """Makes events of the kind that the source gave last."""

    def __init__(self) -> None:
        self._given: Any = {}
        self._is_snake_case = False

    def note(self, event: Any) -> None:
        self._given = event
        if isinstance(event, Mapping) and not event.keys().isdisjoint(("run_id", "tool_call_id")):
            self._is_snake_case = True

    def event(self, text: str | None) -> Any:
        if text is None:
            return self._given
        fields = json.loads(text)
        changed = {"snapshot", "delta"} & fields.keys() if fields.pop(_GIVEN, False) else None
        if not isinstance(self._given, Mapping):
            made = _event_type().validate_python(fields)
            return self._given.model_copy(update={n: getattr(made, n) for n in changed}) if changed else made
        if changed:
            return {**self._given, **{name: fields[name] for name in changed}}
        if self._is_snake_case:
            return {re.sub("([A-Z])", r"_\1", name).lower(): value for name, value in fields.items()}
        return fields
