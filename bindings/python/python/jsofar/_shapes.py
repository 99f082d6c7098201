"""What a type says about the JSON that it is read from."""

import collections.abc
import contextlib
import dataclasses
import functools
import json
import sys
import types
import typing
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from ._missing import MISSING

_LISTS = (list, tuple, collections.abc.Sequence, collections.abc.MutableSequence)
_DICTS = (dict, collections.abc.Mapping, collections.abc.MutableMapping)
_SCALARS = (str, int, float, bool, types.NoneType)
_to_text = json.JSONEncoder(check_circular=False).encode


class Field(NamedTuple):
    name: str
    keys: list[str]
    shape: "Shape"


def _options(kind: Any) -> Iterator[Any]:
    """The members of a union, without what only annotates or renames them."""
    origin = get_origin(kind)
    if origin in (Union, types.UnionType):
        for member in get_args(kind):
            yield from _options(member)
    elif origin is Annotated or getattr(origin, "_name", None) in ("Required", "NotRequired", "ReadOnly"):
        yield from _options(get_args(kind)[0])
    elif (renamed := getattr(kind, "__supertype__", None) or getattr(kind, "__value__", None)) is not None:
        yield from _options(renamed)
    else:
        yield Any if isinstance(kind, typing.TypeVar) or kind is object else kind


class Shape:
    """A type as it is annotated. All is worked out when first needed, since a type may hold itself."""

    def __init__(self, kind: Any) -> None:
        self.kind = types.NoneType if kind is None else kind
        self.origin: Any = get_origin(kind) or self.kind
        self.is_model = hasattr(self.origin, "model_fields")
        self.is_root = getattr(self.origin, "__pydantic_root_model__", False)
        self.is_dataclass = dataclasses.is_dataclass(self.origin)
        self.is_record = self.is_model or self.is_dataclass or hasattr(self.origin, "__total__")

    @cached_property
    def options(self) -> list["Shape"]:
        return [shape_of(option) for option in _options(self.kind)]

    @cached_property
    def readers_of(self) -> dict[type, list["Shape"]]:
        """The options that can be followed into each type of JSON value."""
        return {
            json_type: [option for option in self.options if option._follows(json_type)]
            for json_type in (dict, list, *_SCALARS)
        }

    def _follows(self, json_type: type) -> bool:
        if self.is_root:
            return json_type in _SCALARS or bool(self.fields[0].shape.readers_of[json_type])
        if json_type is dict:
            return self.is_record or self.origin in (Any, *_DICTS)
        return json_type is list and self.origin in (Any, *_LISTS)

    @cached_property
    def as_they_are(self) -> set[type]:
        """The scalars that need no converting. A string that may turn out to be a name is not among them."""
        origins = {option.origin for option in self.options}
        scalars = {scalar for scalar in _SCALARS if scalar in origins or Any in origins}
        return scalars - {str} if Literal in origins else scalars

    @cached_property
    def bare(self) -> "Shape":
        """Without the constraints and validators of its annotations."""
        return shape_of(Union[tuple(option.kind for option in self.options)])  # noqa: UP007

    @cached_property
    def parts(self) -> list["Shape"]:
        """Those of the elements or members in turn. The last stands for all that follow."""
        inner = [kind for kind in get_args(self.kind) if kind is not Ellipsis] or [Any]
        return [shape_of(kind) for kind in (inner[-1:] if self.origin in _DICTS else inner)]

    @cached_property
    def fields(self) -> list[Field]:
        declared = (
            self.origin.model_fields if self.is_model else getattr(self.origin, "__pydantic_fields__", None)
        )
        if declared is not None:
            config = getattr(self.origin, "model_config" if self.is_model else "__pydantic_config__", {})
            return [_pydantic_field(name, field, config) for name, field in declared.items()]
        hints: dict[str, Any] = dict.fromkeys(self.origin.__annotations__, Any)
        with contextlib.suppress(NameError):  # A name that is local to a function cannot be looked up.
            hints = typing.get_type_hints(
                self.origin, {self.origin.__name__: self.origin} | _globals(self.origin)
            )
        if not self.is_dataclass:
            return [Field(name, [name], shape_of(kind)) for name, kind in hints.items()]
        return [
            Field(field.name, [field.name], shape_of(hints.get(field.name, Any)))
            for field in dataclasses.fields(self.origin)
        ]

    @cached_property
    def field_at(self) -> dict[str, Field]:
        return {key: field for field in self.fields for key in field.keys}

    @cached_property
    def _validate_json(self) -> Callable[[str], Any] | None:
        try:
            from pydantic import TypeAdapter

            return TypeAdapter(self.kind).validator.validate_json
        except Exception:  # noqa: BLE001 - without pydantic, or with a type that it cannot read
            return None

    def validated(self, value: Any) -> Any:
        """`MISSING` if the value does not pass, for whatever reason."""
        try:
            return self._validate_json(_to_text(value)) if self._validate_json else self._unchecked(value)
        except Exception:  # noqa: BLE001
            return MISSING

    def _unchecked(self, value: Any) -> Any:
        is_named = any(option.origin is Literal and value in get_args(option.kind) for option in self.options)
        is_number = type(value) is int and float in self.as_they_are
        return value if is_named or is_number or type(value) in self.as_they_are else MISSING

    def is_ruled_out_by(self, key: str, value: Any) -> bool:
        """Whether a member that has ended is a tag, and another record's."""
        field = self.field_at.get(key) if self.is_record else None
        return bool(field and field.shape.origin is Literal and value not in get_args(field.shape.kind))


def _globals(kind: type) -> dict[str, Any]:
    return vars(sys.modules.get(kind.__module__, typing))


def _pydantic_field(name: str, field: Any, config: Any) -> Field:
    aliases = getattr(field.validation_alias, "choices", [field.validation_alias])
    keys = [alias for alias in aliases if isinstance(alias, str)]
    if field.validation_alias is None or config.get("populate_by_name") or config.get("validate_by_name"):
        keys.append(name)
    return Field(name, keys, shape_of(field.annotation))


@functools.lru_cache(maxsize=1024)
def _cached_shape(kind: Any, _order_of_options: object) -> Shape:
    return Shape(kind)


def shape_of(kind: Any) -> Shape:
    try:
        return _cached_shape(kind, get_args(kind))
    except TypeError:  # An annotation need not be hashable.
        return Shape(kind)
