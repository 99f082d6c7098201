"""A growing value as a type, at the cost of what is new.

Each open value has a follower, which keeps its finished parts and builds only the open one again. A *trail* has
one entry for each open value, from the outermost: its newest key, if it is a dict.
"""

import contextlib
from collections import deque
from itertools import islice
from typing import Any

from ._missing import MISSING
from ._shapes import Shape, shape_of
from ._views import MappingView, MemberStore, SequenceView

Trail = list[Any]
_set = object.__setattr__
# Up to this length, a copy costs about as much as the rest of a reading. An open collection past it is a view.
_LONGEST_COPY = 1024
_TYPES_KEPT = 8


class Followers:
    """The followers of the last few types that each key was read as."""

    def __init__(self) -> None:
        self._readings: dict[str, deque[_Reading]] = {}

    def read(
        self, key: str, kind: Any, progress: tuple[Any, Trail, int] | None, longest_copy: int = _LONGEST_COPY
    ) -> Any:
        if progress is None:
            return None
        readings = self._readings.get(key) or self._readings.setdefault(key, deque(maxlen=_TYPES_KEPT))
        for reading in readings:
            if reading.kind == kind:
                break
        else:
            readings.appendleft(reading := _Reading(kind))
        value, trail, replacements = progress
        follower, reading.follower = reading.follower, None  # An interrupted follower is not used again.
        if follower is None or follower.value is not value or reading.replacements != replacements:
            follower, reading.replacements = _follower(reading.shape, value, longest_copy), replacements
        read = follower.read(trail, 0) if follower else _scalar(reading.shape, value, bool(trail))
        reading.follower = follower
        return None if read is MISSING else read


class _Reading:
    def __init__(self, kind: Any) -> None:
        self.kind, self.shape, self.replacements = kind, shape_of(kind), 0
        self.follower: _Follower | None = None


def _scalar(shape: Shape, value: Any, is_open: bool) -> Any:
    if type(value) in shape.as_they_are:
        return value
    match shape.readers_of[type(value)]:
        case [root]:
            read = _scalar(root.fields[0].shape, value, is_open)
            return read if read is MISSING else _model(root, {"root": read}, {"root"})
    return MISSING if is_open and type(value) is str else shape.bare.validated(value)


def _follower(shape: Shape, value: Any, longest_copy: int) -> "_Follower | None":
    return _Follower(shape, value, longest_copy) if type(value) in (dict, list) else None


class _Follower:
    """A list or a dict. It is shown once only one option of its type is left, and stays that."""

    __slots__ = ("form", "keys_tried", "longest_copy", "options", "shape", "value", "whole")

    def __init__(self, shape: Shape, value: Any, longest_copy: int) -> None:
        self.shape, self.value, self.longest_copy = shape, value, longest_copy
        self.options = shape.readers_of[type(value)]
        self.form: _Root | _Parts | None = None
        self.keys_tried = 0
        self.whole: Any = None

    def read(self, trail: Trail, depth: int) -> Any:
        if depth < len(trail):
            form = self.form or self._choose(trail, depth)
            return form.read(trail, depth) if form else MISSING
        if self.whole is None:
            self.whole = [self._ended()]
        return self.whole[0]

    def _ended(self) -> Any:
        form = self.form or self._choose([], 0)
        if form is None:
            read = self.shape.bare.validated(self.value)
            chosen = [option for option in self.options if option.origin is type(read)] or self.options
            if read is MISSING or not chosen:
                return read
            form = self._take(chosen[0])
        return form.read([], 0)

    def _choose(self, trail: Trail, depth: int) -> "_Root | _Parts | None":
        if len(self.options) > 1 and type(self.value) is dict:
            for key in _keys_from(self.value, self.keys_tried):
                if len(self.options) < 2 or (depth + 1 < len(trail) and key == trail[depth]):
                    break
                self.keys_tried += 1
                self.options = [
                    each for each in self.options if not each.is_ruled_out_by(key, self.value[key])
                ]
        return self._take(self.options[0]) if len(self.options) == 1 else None

    def _take(self, option: Shape) -> "_Root | _Parts":
        collection = _Elements if type(self.value) is list else _Members
        form = _Root if option.is_root else _Record if option.is_record else collection
        self.form = form(option, self.value, self.longest_copy)
        return self.form


def _keys_from(members: dict[str, Any], start: int) -> list[str]:
    return list(islice(reversed(members), max(len(members) - start, 0)))[::-1]


class _Root:
    def __init__(self, shape: Shape, value: Any, longest_copy: int) -> None:
        self.shape, self.root = shape, _Follower(shape.fields[0].shape, value, longest_copy)

    def read(self, trail: Trail, depth: int) -> Any:
        read = self.root.read(trail, depth)
        return read if read is MISSING else _model(self.shape, {"root": read}, {"root"})


class _Parts:
    """Hands each finished part to `keep` once, and the open one to `build` each time."""

    __slots__ = ("child", "longest_copy", "open_place", "seen", "shape", "value")

    def __init__(self, shape: Shape, value: Any, longest_copy: int) -> None:
        self.shape, self.value, self.longest_copy = shape, value, longest_copy
        self.seen = 0
        self.open_place: Any = None
        self.child: _Follower | None = None

    def read(self, trail: Trail, depth: int) -> Any:
        value, place = self.value, None
        if depth + 1 < len(trail):
            place = len(value) - 1 if type(value) is list else trail[depth]
        if len(value) != self.seen or place != self.open_place:
            self._keep_what_has_ended(place)
        return self.build(place, trail, depth + 1)

    def _keep_what_has_ended(self, open_place: Any) -> None:
        value = self.value
        if self.open_place is not None:
            self.keep(self.open_place, self.part(self.open_place, [], 0))
        for place in range(self.seen, len(value)) if type(value) is list else _keys_from(value, self.seen):
            self.child = None
            if place != open_place:
                self.keep(place, self.part(place, [], 0))
        self.seen, self.open_place, self.child = len(value), open_place, None

    def part(self, place: Any, trail: Trail, depth: int) -> Any:
        if self.child is None:
            shape, value = self.shape_at(place), self.value[place]
            if shape is None:
                return MISSING
            if type(value) not in (dict, list):
                return _scalar(shape, value, depth < len(trail))
            self.child = _Follower(shape, value, self.longest_copy)
        return self.child.read(trail, depth)

    def shape_at(self, place: Any) -> Shape | None:
        raise NotImplementedError

    def keep(self, place: Any, part: Any) -> None:
        raise NotImplementedError

    def build(self, place: Any, trail: Trail, depth: int) -> Any:
        raise NotImplementedError


class _Elements(_Parts):
    __slots__ = ("kept",)

    def __init__(self, shape: Shape, value: Any, longest_copy: int) -> None:
        super().__init__(shape, value, longest_copy)
        self.kept: list[Any] = []

    def shape_at(self, place: Any) -> Shape:
        parts = self.shape.parts
        return parts[place] if place < len(parts) else parts[-1]

    def keep(self, place: Any, part: Any) -> None:
        self.kept.append(part)

    def build(self, place: Any, trail: Trail, depth: int) -> Any:
        part = MISSING if place is None else self.part(place, trail, depth)
        last, is_tuple = [] if part is MISSING else [part], self.shape.origin is tuple
        if len(self.kept) > self.longest_copy and depth <= len(trail):
            return SequenceView(tuple if is_tuple else list, self.kept, last)
        return tuple(self.kept + last) if is_tuple else self.kept + last


class _Members(_Parts):
    __slots__ = ("kept",)

    def __init__(self, shape: Shape, value: Any, longest_copy: int) -> None:
        super().__init__(shape, value, longest_copy)
        self.kept = MemberStore()

    def shape_at(self, place: Any) -> Shape:
        return self.shape.parts[0]

    def keep(self, place: Any, part: Any) -> None:
        if part is not MISSING:
            self.kept.add(place, part)

    def build(self, place: Any, trail: Trail, depth: int) -> Any:
        part = MISSING if place is None else self.part(place, trail, depth)
        last = {} if part is MISSING else {place: part}
        if len(self.kept.keys) > self.longest_copy and depth <= len(trail):
            return MappingView(self.kept, last)
        return self.kept.members | last


class _Record(_Parts):
    __slots__ = ("came", "fields")

    def __init__(self, shape: Shape, value: Any, longest_copy: int) -> None:
        super().__init__(shape, value, longest_copy)
        self.came: set[str] = set()
        has_attributes = shape.is_model or shape.is_dataclass
        self.fields: dict[str, Any] = {field.name: MISSING for field in shape.fields if has_attributes}

    def shape_at(self, place: Any) -> Shape | None:
        field = self.shape.field_at.get(place)
        return field.shape if field and field.name not in self.came else None

    def keep(self, place: Any, part: Any) -> None:
        if part is not MISSING:
            name = self.shape.field_at[place].name
            self.fields[name] = part
            self.came.add(name)

    def build(self, place: Any, trail: Trail, depth: int) -> Any:
        shape, fields, came = self.shape, self.fields.copy(), self.came.copy()
        if place is not None and (part := self.part(place, trail, depth)) is not MISSING:
            name = shape.field_at[place].name
            fields[name] = part
            came.add(name)
        if shape.is_model:
            return _model(shape, fields, came)
        if not shape.is_dataclass:
            return fields
        built = object.__new__(shape.origin)
        for name, part in fields.items():
            _set(built, name, part)
        return built


def _model(shape: Shape, fields: dict[str, Any], came: set[str]) -> Any:
    """As `model_construct`, which is slower and cannot take a field named `cls`."""
    kind = shape.origin
    built = object.__new__(kind)
    _set(built, "__dict__", fields)
    _set(built, "__pydantic_fields_set__", came)
    if not shape.is_root:
        _set(built, "__pydantic_extra__", {} if kind.model_config.get("extra") == "allow" else None)
        _set(built, "__pydantic_private__", None)
    if kind.__pydantic_post_init__:
        with contextlib.suppress(Exception):  # It may need a field that has not come.
            built.model_post_init(None)
    return built
