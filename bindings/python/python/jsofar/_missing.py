"""What stands for a field that has not come."""

import enum
from collections.abc import Iterator
from typing import Any, Final, Literal, Protocol


class Missing(enum.Enum):
    """The type of `MISSING`, which is false in a condition."""

    MISSING = enum.auto()

    def __bool__(self) -> Literal[False]:
        return False

    def __repr__(self) -> str:
        return "MISSING"

    __str__ = __repr__


MISSING: Final = Missing.MISSING


class SoFar(Protocol):
    """What a type checker is told of a value that is still being written: any field may be `MISSING`."""

    def __getattr__(self, name: str) -> Any | Missing: ...
    def __getitem__(self, place: int | str) -> Any | Missing: ...
    def __iter__(self) -> Iterator[Any | Missing]: ...
    def __len__(self) -> int: ...
