"""A long list or dict as it stood at one moment, at no cost for its length.

A view shows the start of a store that is only ever added to, and then the part that was open, if any.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any


class _View:
    """It compares, prints, copies and pickles as the plain collection that it stands for."""

    _kind: Callable[[Any], Any]

    def _plain(self) -> Any:
        return self._kind(self)

    def __eq__(self, other: object) -> bool:
        return bool(self._plain() == other)

    def __hash__(self) -> int:
        return hash(self._plain())

    def __repr__(self) -> str:
        return repr(self._plain())

    def __reduce__(self) -> tuple[Any, ...]:
        return self._kind, (self._plain(),)

    @property
    def __pydantic_serializer__(self) -> object:
        """Pydantic asks for this when it dumps a value of a class that it does not know."""
        try:
            from pydantic_core import SchemaSerializer, core_schema
        except ImportError as error:
            raise AttributeError("__pydantic_serializer__") from error
        as_plain = core_schema.plain_serializer_function_ser_schema(_View._plain)
        return SchemaSerializer(core_schema.any_schema(serialization=as_plain))


class SequenceView(_View, Sequence[Any]):
    def __init__(self, kind: Callable[[Any], Any], store: list[Any], last: list[Any]) -> None:
        self._kind, self._store, self._count, self._last = kind, store, len(store), last

    def __len__(self) -> int:
        return self._count + len(self._last)

    def __iter__(self) -> Iterator[Any]:
        return chain(islice(self._store, self._count), self._last)

    def __getitem__(self, place: int | slice) -> Any:
        index = range(len(self))[place]
        if isinstance(index, range):
            return self._kind(map(self.__getitem__, index))
        return self._store[index] if index < self._count else self._last[0]


class MemberStore:
    """A dict's finished members. A dict cannot be iterated while it grows, so the keys are also in a list."""

    def __init__(self) -> None:
        self.members: dict[str, Any] = {}
        self.keys: list[str] = []
        self.positions: dict[str, int] = {}

    def add(self, key: str, member: Any) -> None:
        self.members[key], self.positions[key] = member, len(self.keys)
        self.keys.append(key)


class MappingView(_View, Mapping[str, Any]):
    _kind = dict

    def __init__(self, store: MemberStore, last: dict[str, Any]) -> None:
        self._store, self._count, self._last = store, len(store.keys), last

    def __len__(self) -> int:
        return self._count + len(self._last)

    def __iter__(self) -> Iterator[str]:
        return chain(islice(self._store.keys, self._count), self._last)

    def __getitem__(self, key: str) -> Any:
        had_ended = self._store.positions.get(key, self._count) < self._count
        return self._store.members[key] if had_ended else self._last[key]
