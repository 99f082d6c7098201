"""One loop over a stream, sync or async."""

import contextlib
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Callable,
    Iterable,
    Iterator,
    Mapping,
)
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ._failures import signs_of

if TYPE_CHECKING:
    from ._reader import Reader

T = TypeVar("T")
Stream = Iterable[Any] | AsyncIterable[Any]
_WHOLE = (str, bytes, bytearray, memoryview, Mapping)


@dataclass(frozen=True)
class Following(Generic[T]):
    """Use it in `for` with a sync stream, and in `async for` with an async one."""

    _reader: "Reader"
    _stream: Any
    _news: Callable[[], Iterable[T]]
    _last: Callable[[Exception | None], Iterable[T]]

    def __iter__(self) -> Iterator[T]:
        # A whole body or response can be iterated too, but not into events.
        is_whole = isinstance(self._stream, _WHOLE) or hasattr(self._stream, "model_dump")
        source = self._stream.iter_bytes() if hasattr(self._stream, "iter_bytes") else self._stream
        items, errors = iter([source] if is_whole else source), list[Exception]()
        read, news = self._reader._core.read, self._news
        with self._reading(errors):
            for item in items:
                if pending := read(item):
                    self._reader._validate(pending)
                yield from news()
        yield from self._last(errors[0] if errors else None)

    def __aiter__(self) -> AsyncIterator[T]:
        return _AsyncLoop(self._async_loop())

    async def _async_loop(self) -> AsyncGenerator[T, None]:
        source = self._stream.aiter_bytes() if hasattr(self._stream, "aiter_bytes") else self._stream
        items, errors = aiter(source), list[Exception]()
        read, news = self._reader._core.read, self._news
        with self._reading(errors):
            async for item in items:
                if pending := read(item):
                    self._reader._validate(pending)
                for each in news():
                    yield each
        for each in self._last(errors[0] if errors else None):
            yield each

    @contextlib.contextmanager
    def _reading(self, errors: list[Exception]) -> Iterator[None]:
        reader = self._reader
        try:
            yield
            status = getattr(self._stream, "status_code", None)
            if isinstance(status, int) and status >= 300:
                reader.fail(f"the server answered with status {status}", status)
            else:
                reader._advance(reader._core.end_of_body)
        except Exception as error:  # noqa: BLE001 - it is raised or logged once the rollback is out
            # The issue may reach a browser, and an exception's text may hold a key.
            reader._advance(
                reader._core.fail, f"the stream failed with {type(error).__name__}", signs_of(error)
            )
            errors.append(error)
        except BaseException:
            reader.cancel()
            raise


class _AsyncLoop(AsyncGenerator[T, None]):
    """An async generator that is dropped is closed only later, by the event loop. This one is closed at once."""

    def __init__(self, loop: AsyncGenerator[T, None]) -> None:
        self._loop = loop

    async def __anext__(self) -> T:
        return await anext(self._loop)

    async def asend(self, value: None) -> T:
        return await anext(self._loop)

    def athrow(self, *error: Any) -> Any:
        return self._loop.athrow(*error)

    def __del__(self) -> None:
        # Between two items, closing awaits nothing. While one is awaited, the loop is still in use.
        with contextlib.suppress(StopIteration, RuntimeError):
            self._loop.aclose().send(None)
