"""A response's body, of which only as much goes on as the core allows."""

import inspect
import json
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from . import _native
from ._errors import Refused, issues_from

OnState = Callable[[dict[str, Any]], object]


@dataclass
class Decoded:
    """Stands in for a response's choice of decoder, which `iter_bytes` asks for and `iter_raw` does not.

    The guard has to decompress a body anyway. Handing that on lets each event pass as soon as it is whole,
    wherever the compressed chunks end.
    """

    identity: object
    is_wanted: bool = False

    def __call__(self) -> object:
        self.is_wanted = True
        return self.identity


class _Body:
    """All but the I/O. Each step gives bytes to pass on, and after each the state may have changed."""

    def __init__(
        self,
        http: Any,
        response: Any,
        core: _native.Guard,
        decoded: Decoded,
        on_state: OnState | None,
        refused: type[Refused],
    ) -> None:
        self._http, self._response, self._core = http, response, core
        self._decoded, self._on_state, self._refused = decoded, on_state, refused
        # A mock or a cache gives a response that has been read, and so decoded, already.
        is_read = hasattr(response, "_content")
        self._source = http.ByteStream(response.content) if is_read else response.stream
        is_encoded = not is_read and "content-encoding" in response.headers
        self._decoder: Any = response._get_content_decoder() if is_encoded else None
        self._held = bytearray()
        self._passed = 0
        # For `iter_raw`: compressed chunks, each with the number of decoded bytes that must pass before it may.
        self._compressed = deque[tuple[int, bytes]]()
        self._is_abandoned = False

    def _plain_steps(self, piece: bytes | None) -> Iterable[bytes]:
        """`None` is the end of the body."""
        if self._is_abandoned:
            raise self._http.StreamClosed()
        if piece is None:
            return self._release(self._core.finish())
        count = self._core.push(piece if type(piece) is bytes else bytes(piece))
        if count == len(piece) and not self._held:
            return (piece,)
        self._held += piece
        return self._release(count)

    def _release(self, count: int) -> Iterator[bytes]:
        passed, issues = bytes(self._held[:count]), self._core.refusal()
        del self._held[:count]
        yield passed
        if issues:
            raise self._refused(issues_from(json.loads(issues)))

    def _compressed_steps(self, chunk: bytes | None) -> Iterator[bytes]:
        keeps_encoding = not self._decoded.is_wanted
        for piece in self._decompress(chunk):
            for passed in self._plain_steps(piece):
                self._passed += len(passed)
                yield b"" if keeps_encoding else passed
        if keeps_encoding:
            self._compressed.append((self._passed + len(self._held), chunk or b""))
            while self._compressed and self._compressed[0][0] <= self._passed:
                yield self._compressed.popleft()[1]

    def _decompress(self, chunk: bytes | None) -> Iterator[bytes | None]:
        try:
            # An empty chunk would keep the decoder from telling the two kinds of deflate apart.
            decoded = self._decoder.flush() if chunk is None else chunk and self._decoder.decode(chunk)
            # httpx decodes a chunk at once, and httpx2 in pieces.
            yield from (decoded,) if isinstance(decoded, bytes) else decoded
        except self._http.DecodingError as error:
            self._break_off(error)
            raise
        if chunk is None:
            yield None

    def _break_off(self, error: Exception) -> None:
        """Raises the refusal, if there is one to raise in the error's place."""
        if not self._is_abandoned and not isinstance(error, (self._http.TimeoutException, TimeoutError)):
            # The issue may reach a browser, and an exception's text may hold a key.
            self._core.fail(f"the stream failed with {type(error).__name__}")
            if issues := self._core.refusal():
                raise self._refused(issues_from(json.loads(issues))) from error

    def _abandon(self) -> None:
        """Rolls the calls back, unless the response has ended."""
        self._is_abandoned = True
        self._held.clear()
        self._core.fail("the response was closed before its end")

    def _announce(self) -> object:
        if self._on_state is None or (state := self._core.new_state()) is None:
            return None
        return self._on_state(state)


class SyncBody(_Body):
    def __iter__(self) -> Iterator[bytes]:
        chunks = iter(self._source)
        steps = self._compressed_steps if self._decoder else self._plain_steps
        chunk: bytes | None = b""
        try:
            while chunk is not None:
                try:
                    chunk = next(chunks, None)
                except Exception as error:
                    self._break_off(error)
                    raise
                for passed in steps(chunk):
                    if self._on_state is not None:
                        self._announce()
                    if passed:
                        yield passed
        finally:
            self.close()

    def close(self) -> None:
        self._abandon()
        try:
            self._response.close()
        finally:
            self._announce()


class AsyncBody(_Body):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = aiter(self._source)
        steps = self._compressed_steps if self._decoder else self._plain_steps
        chunk: bytes | None = b""
        try:
            while chunk is not None:
                try:
                    chunk = await anext(chunks, None)
                except Exception as error:
                    self._break_off(error)
                    raise
                for passed in steps(chunk):
                    if self._on_state is not None and inspect.isawaitable(told := self._announce()):
                        await told
                    if passed:
                        yield passed
        finally:
            try:
                if isinstance(chunks, AsyncGenerator):
                    await chunks.aclose()
            finally:
                await self.aclose()

    async def aclose(self) -> None:
        self._abandon()
        try:
            await self._response.aclose()
        finally:
            if inspect.isawaitable(told := self._announce()):
                await told
