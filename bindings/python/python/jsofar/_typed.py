"""Values as pydantic models. This is imported only once a model is used."""

import contextlib
import dataclasses
import functools
import inspect
import json
import types
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError

from ._errors import Issue, Refused

_ABSENT: Any = object()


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
        raise _refusal(_faults(error) or [("", f"a validator raised {type(error).__name__}")]) from error
    if awaitables := _awaitables(value):
        for coroutine in filter(inspect.iscoroutine, awaitables):
            coroutine.close()
        raise _refusal([("", "a validator is asynchronous")])
    if isinstance(kind, type(BaseModel)) and not isinstance(value, BaseModel):
        raise _refusal([("", f"a validator returned {type(value).__name__} in place of the model")])
    return value


def _faults(error: Exception) -> list[tuple[str, str]]:
    # Wording a fault runs the user's code too.
    with contextlib.suppress(Exception):
        if isinstance(error, ValidationError):
            return [(_pointer(fault["loc"]), fault["msg"]) for fault in error.errors()]
    return []


def _refusal(faults: list[tuple[str, str]]) -> Refused:
    issues = [
        Issue(code="SCHEMA_VIOLATION", path=path, detail=detail, message=f"{detail} at {json.dumps(path)}")
        for path, detail in faults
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


def so_far(kind: Any, value: Any, open_paths: list[str], path: str = "") -> Any:
    read = _read(kind, value, path, frozenset(open_paths))
    return None if read is _ABSENT else read


def _read(kind: Any, value: Any, path: str, open_paths: frozenset[str]) -> Any:
    """What has ended is validated. What is open, or fails, is followed inwards as far as its type is certain."""
    if path not in open_paths:
        with contextlib.suppress(Exception):
            return _adapter(kind).validate_json(json.dumps(value))

    def child(kind: Any, step: str | int) -> Any:
        return _read(kind, value[step], path + _pointer([step]), open_paths)

    origin, inner = get_origin(kind) or kind, get_args(kind)
    if origin is Annotated:
        return _read(inner[0], value, path, open_paths)
    if origin in (Union, types.UnionType):
        fitting = [
            read for option in inner if (read := _read(option, value, path, open_paths)) is not _ABSENT
        ]
        may_be_a_name = isinstance(value, str) and any(get_origin(option) is Literal for option in inner)
        return fitting[0] if len(fitting) == 1 and not may_be_a_name else _ABSENT
    if origin is Any or (origin in (str, bool) and isinstance(value, origin)):
        return value
    if origin in (list, Sequence) and isinstance(value, list):
        elements = (child(inner[0] if inner else Any, index) for index in range(len(value)))
        return [element for element in elements if element is not _ABSENT]
    if origin in (dict, Mapping) and isinstance(value, dict):
        members = ((key, child(inner[1] if inner else Any, key)) for key in value)
        return {key: member for key, member in members if member is not _ABSENT}
    if not (isinstance(value, dict) and isinstance(origin, type) and issubclass(origin, BaseModel)):
        return _ABSENT
    fields: dict[str, Any] = {}
    missing: dict[str, Any] = {}
    for name, field in origin.model_fields.items():
        key = field.validation_alias if isinstance(field.validation_alias, str) else name
        read = child(field.annotation, key) if key in value else _ABSENT
        if read is not _ABSENT:
            fields[name] = read
        elif (
            get_origin(field.annotation) is Literal
            and key in value
            and path + _pointer([key]) not in open_paths
        ):
            return _ABSENT
        elif field.is_required():
            missing[name] = None
    return origin.model_construct(set(fields), **fields, **missing)
