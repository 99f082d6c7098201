"""Whole values as pydantic models. This is imported only once a model is used."""

import contextlib
import dataclasses
import functools
import inspect
import json
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, TypeAdapter

from ._errors import Issue, Refused

_OTHER = "SCHEMA_VIOLATION"
_cached_adapter = functools.lru_cache(maxsize=512)(TypeAdapter)


def _adapter(kind: Any) -> TypeAdapter[Any]:
    try:
        return _cached_adapter(kind)
    except TypeError:  # An annotation need not be hashable.
        return TypeAdapter(kind)


def _pointer(steps: Sequence[object]) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)


def whole(kind: Any, text: str) -> Any:
    """A validator that crashes, that has no answer yet or that loses the model has not passed the value."""
    try:
        value = _adapter(kind).validate_json(text)
    except Exception as error:
        raise _refusal(faults_in(error)) from error
    if awaitables := _awaitables(value):
        for coroutine in filter(inspect.iscoroutine, awaitables):
            coroutine.close()
        raise _refusal([(_OTHER, "", "a validator is asynchronous")])
    if isinstance(kind, type(BaseModel)) and not isinstance(value, BaseModel):
        raise _refusal([(_OTHER, "", f"a validator returned {type(value).__name__} in place of the model")])
    return value


def _code(fault: str) -> str:
    if fault.startswith("missing"):
        return "MISSING_REQUIRED"
    if fault in ("literal_error", "enum", "union_tag_invalid"):
        return "ENUM_MISMATCH"
    is_of_type = fault.endswith("_type") or fault in (
        "int_parsing",
        "float_parsing",
        "bool_parsing",
        "int_from_float",
    )
    return "TYPE_MISMATCH" if is_of_type else _OTHER


def faults_in(error: Exception) -> list[tuple[str, str, str]]:
    """At least one fault, for an error of pydantic 1 or 2, or of a validator."""
    faults = []
    # Wording a fault runs the user's code too.
    with contextlib.suppress(Exception):
        if type(error).__name__ == "ValidationError" and hasattr(error, "errors"):
            faults = [(_code(each["type"]), _pointer(each["loc"]), each["msg"]) for each in error.errors()]
    return faults or [(_OTHER, "", f"a validator raised {type(error).__name__}")]


def _refusal(faults: list[tuple[str, str, str]]) -> Refused:
    issues = [
        Issue(code=code, path=path, detail=detail, message=f"{detail} at {json.dumps(path)}")
        for code, path, detail in faults
    ]
    return Refused(issues)


def _awaitables(root: Any) -> list[Any]:
    """Pydantic takes what an `async` validator returns for the valid value, and never runs it."""
    found, left, seen = [], [root], set()
    while left:
        value = left.pop()
        if isinstance(value, str | int | float | None) or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, dict):
            left += [*value, *value.values()]
        elif isinstance(value, list | tuple | set | frozenset):
            left += value
        elif isinstance(value, BaseModel):
            left += [*vars(value).values(), value.model_extra]
        elif inspect.isawaitable(value):
            found.append(value)
        elif dataclasses.is_dataclass(value):
            left += [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    return found
