"""One loop over a stream, sync or async."""

import contextlib
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from ._reader import Reader

T = TypeVar("T")
Stream = Iterable[Any] | AsyncIterable[Any]


@dataclass(frozen=True)
class Following(Generic[T]):
    """Use it in `for` with a sync stream, and in `async for` with an async one."""

    _reader: "Reader"
    _stream: Any
    _news: Callable[[], list[T]]
    _last: Callable[[Exception | None], Iterable[T]]

    def _items(self) -> Any:
        """A whole body or response can be iterated too, but not into events."""
        is_whole = isinstance(self._stream, str | bytes | Mapping) or hasattr(self._stream, "model_dump")
        return [self._stream] if is_whole else self._stream

    def __iter__(self) -> Iterator[T]:
        items, errors = iter(self._items()), list[Exception]()
        with self._reading(errors):
            for item in items:
                yield from self._read(item)
        yield from self._last(errors[0] if errors else None)

    async def __aiter__(self) -> AsyncIterator[T]:
        items, errors = aiter(self._stream), list[Exception]()
        with self._reading(errors):
            async for item in items:
                for news in self._read(item):
                    yield news
        for news in self._last(errors[0] if errors else None):
            yield news

    def _read(self, item: Any) -> list[T]:
        if isinstance(item, str | bytes | bytearray | memoryview):
            self._reader.push(item)
        else:
            self._reader.push_event(item)
        return self._news()

    @contextlib.contextmanager
    def _reading(self, errors: list[Exception]) -> Iterator[None]:
        try:
            yield
            self._reader.finish()
        except Exception as error:  # noqa: BLE001 - it is raised or logged once the rollback is out
            # The issue may reach a browser, and an exception's text may hold a key.
            self._reader.fail(f"the stream failed with {type(error).__name__}")
            errors.append(error)
        except BaseException:
            self._reader.cancel()
            raise
