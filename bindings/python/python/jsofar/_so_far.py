"""A growing value as a type, at the cost of what is new.

Each open value has a follower, which keeps its finished parts and builds only the open one again. A *trail* has
one entry for each open value, from the outermost: its newest key, if it is a dict.
"""

import contextlib
import sys
from collections import deque
from itertools import islice
from typing import Any

from ._missing import MISSING
from ._shapes import Shape, shape_of

Trail = list[Any]
_set = object.__setattr__
# Up to this length, copying a list or a dict costs less than using one again.
_SHORT = 128
_HELD_BY_NO_ONE: list[Any] = [[]]
_TYPES_KEPT = 8


class TypedViews:
    """The followers of the last few types that each key was read as."""

    def __init__(self) -> None:
        self._views: dict[tuple[str, bool], deque[_View]] = {}

    def read(self, key: str, kind: Any, as_written: bool, progress: tuple[Any, Trail, int] | None) -> Any:
        if progress is None:
            return None
        views = self._views.get((key, as_written)) or self._views.setdefault(
            (key, as_written), deque(maxlen=_TYPES_KEPT)
        )
        for view in views:
            if view.kind == kind:
                break
        else:
            views.appendleft(view := _View(kind))
        value, trail, replacements = progress
        follower, view.follower = view.follower, None  # An interrupted follower is not used again.
        if follower is None or follower.value is not value or view.replacements != replacements:
            follower, view.replacements = _follower(view.shape, value, as_written), replacements
        read = follower.read(trail, 0) if follower else _scalar(view.shape, value, bool(trail), as_written)
        view.follower = follower
        return None if read is MISSING else read


class _View:
    def __init__(self, kind: Any) -> None:
        self.kind, self.shape, self.replacements = kind, shape_of(kind), 0
        self.follower: _Follower | None = None


def _scalar(shape: Shape, value: Any, is_open: bool, as_written: bool) -> Any:
    is_open = is_open and type(value) is str
    if type(value) in shape.as_they_are and (is_open or as_written or shape.is_plain):
        return value
    if not (is_open or as_written) and (read := shape.validated(value)) is not MISSING:
        return read
    if type(value) in shape.as_they_are:
        return value
    match shape.readers_of[type(value)]:
        case [root]:
            read = _scalar(root.fields[0].shape, value, is_open, as_written)
            return read if read is MISSING else _model(root, {"root": read}, {"root"})
    return shape.bare.validated(value) if as_written and not is_open else MISSING


def _follower(shape: Shape, value: Any, as_written: bool) -> "_Follower | None":
    return _Follower(shape, value, as_written) if type(value) in (dict, list) else None


class _Follower:
    """A list or a dict. It is shown once only one option of its type is left, and stays that."""

    __slots__ = ("as_written", "form", "keys_tried", "options", "shape", "value", "whole")

    def __init__(self, shape: Shape, value: Any, as_written: bool) -> None:
        self.shape, self.value, self.as_written = shape, value, as_written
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
        validates = not (self.as_written or self.shape.is_plain)
        if validates and (read := self.shape.validated(self.value)) is not MISSING:
            return read
        form = self.form or self._choose([], 0)
        if form is None and self.as_written:
            read = self.shape.bare.validated(self.value)
            chosen = [option for option in self.options if option.origin is type(read)] or self.options
            if read is MISSING or not chosen:
                return read
            form = self._take(chosen[0])
        return form.read([], 0) if form else MISSING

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
        form = _Root if option.is_root else _Record if option.is_record else _Collection
        self.form = form(option, self.value, self.as_written)
        return self.form


def _keys_from(members: dict[str, Any], start: int) -> list[str]:
    return list(islice(reversed(members), max(len(members) - start, 0)))[::-1]


class _Root:
    def __init__(self, shape: Shape, value: Any, as_written: bool) -> None:
        self.shape, self.root = shape, _Follower(shape.fields[0].shape, value, as_written)

    def read(self, trail: Trail, depth: int) -> Any:
        read = self.root.read(trail, depth)
        return read if read is MISSING else _model(self.shape, {"root": read}, {"root"})


class _Parts:
    """Hands each finished part to `keep` once, and the open one to `build` each time."""

    __slots__ = ("as_written", "child", "open_place", "seen", "shape", "value")

    def __init__(self, shape: Shape, value: Any, as_written: bool) -> None:
        self.shape, self.value, self.as_written = shape, value, as_written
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
                return _scalar(shape, value, depth < len(trail), self.as_written)
            self.child = _Follower(shape, value, self.as_written)
        return self.child.read(trail, depth)

    def shape_at(self, place: Any) -> Shape | None:
        raise NotImplementedError

    def keep(self, place: Any, part: Any) -> None:
        raise NotImplementedError

    def build(self, place: Any, trail: Trail, depth: int) -> Any:
        raise NotImplementedError


class _Collection(_Parts):
    """What was given out must not change, so each reading is a copy, or one that nobody holds any more."""

    __slots__ = ("given", "kept")

    def __init__(self, shape: Shape, value: Any, as_written: bool) -> None:
        super().__init__(shape, value, as_written)
        self.kept: list[Any] = []
        self.given: deque[tuple[Any, int]] = deque()

    def shape_at(self, place: Any) -> Shape:
        parts = self.shape.parts
        return parts[min(place, len(parts) - 1) if len(parts) > 1 else 0]

    def keep(self, place: Any, part: Any) -> None:
        if type(place) is int:
            if part is not MISSING or self.as_written:
                self.kept.append(part)
        elif part is not MISSING:
            self.kept.append((place, part))

    def build(self, place: Any, trail: Trail, depth: int) -> Any:
        built = type(self.value)(self.kept) if len(self.kept) <= _SHORT else self._used_again()
        if place is not None and (part := self.part(place, trail, depth)) is not MISSING:
            if type(built) is list:
                built.append(part)
            else:
                built[place] = part
        return tuple(built) if self.shape.origin is tuple else built

    def _used_again(self) -> Any:
        given = self.given.popleft() if len(self.given) > 1 else None
        if given and sys.getrefcount(given[0]) == sys.getrefcount(_HELD_BY_NO_ONE[0]):
            built, count = given
        else:
            built, count = type(self.value)(), 0
        if type(built) is list:
            built[count:] = self.kept[count:]
        else:
            while len(built) > count:
                built.popitem()
            built.update(self.kept[count:])
        self.given.append((built, len(self.kept)))
        return built


class _Record(_Parts):
    __slots__ = ("came", "fields")

    def __init__(self, shape: Shape, value: Any, as_written: bool) -> None:
        super().__init__(shape, value, as_written)
        self.came: set[str] = set()
        self.fields: dict[str, Any] = {}
        for field in shape.fields if shape.is_model or shape.is_dataclass else ():
            self.fields[field.name] = MISSING if as_written else None
            if field.default and not as_written:
                with contextlib.suppress(Exception):  # A default may be made from fields that have not come.
                    self.fields[field.name] = field.default()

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
