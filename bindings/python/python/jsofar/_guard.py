"""Putting the guard into a client of httpx or httpx2."""

import functools
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from . import _native
from ._errors import Refused
from ._guarded_body import AsyncBody, Decoded, OnState, SyncBody
from ._records import Options
from ._state import settings

Client = TypeVar("Client")


def guard(
    client: Client, *, on_state: OnState | None = None, mapping: Any = None, options: Options | None = None
) -> Client:
    """Keeps whatever uses this HTTP client from seeing the end of a tool call that is not whole, and returns it.

    Reading such a response raises `Refused`. Traffic that is no model's response passes untouched.

    Args:
        client: A `Client` or `AsyncClient` of httpx or httpx2. If it is guarded already, the arguments that
            are given replace the earlier ones.
        on_state: Gets a response's predicted state whenever that has changed. The same dicts and lists grow
            each time, so copy what you want to keep. It may be async if the client is.
        mapping: Which state key shows which argument, as for `Reader`.
        options: Leniencies and limits.
    """
    http = _library_of(client)
    if inspect.iscoroutinefunction(on_state) and not isinstance(client, http.AsyncClient):
        raise TypeError("an async on_state needs an async client")
    # Every request picks its transport here, so proxies and mounts are covered. An event hook would be
    # public, but whoever sets `event_hooks` later would remove the guard without a word.
    pick = client._transport_for_url  # type: ignore[attr-defined]
    given: dict[str, Any] = {"on_state": on_state, "mapping": mapping, "options": options}
    guarded = replace(
        pick if isinstance(pick, _Transports) else _Transports(http, pick),
        **{name: value for name, value in given.items() if value is not None},
    )
    # Bad settings fail here, and not at the first response.
    _native.Reader(settings(None, guarded.mapping, options=guarded.options), None, None)
    client._transport_for_url = guarded  # type: ignore[attr-defined]
    return client


def _library_of(client: object) -> Any:
    for name in ("httpx", "httpx2"):
        http = sys.modules.get(name)
        if http and isinstance(client, (http.Client, http.AsyncClient)):
            return http
    raise TypeError(f"expected a Client or AsyncClient of httpx or httpx2, got {type(client).__name__}")


@dataclass(frozen=True)
class _Transports:
    """Gives the client's own transport for a URL, guarded."""

    http: Any
    pick: Callable[[Any], Any]
    on_state: OnState | None = None
    mapping: Any = None
    options: Options | None = None

    def __call__(self, url: Any) -> "_Transport":
        return _Transport(self.pick(url), self)

    def body_of(self, request: Any) -> bytes:
        """An upload that is streamed is left unread."""
        return b"".join(request.stream) if isinstance(request.stream, self.http.ByteStream) else b""

    def guarded(self, request: Any, request_body: bytes, response: Any, kind: type, base: type) -> Any:
        if not response.is_success:
            return response
        chosen = settings(None, self.mapping if self.on_state else {}, options=self.options)
        core = _native.Guard.of(str(request.url), request_body, chosen)
        if core is None:
            return response
        decoded = Decoded(self.http.Response(200)._get_content_decoder())
        body = _joined(kind, base)(self.http, response, core, decoded, self.on_state, _refusal_for(request))
        guarded = self.http.Response(
            response.status_code, headers=response.headers, stream=body, extensions=response.extensions
        )
        guarded._get_content_decoder = decoded
        return guarded


@dataclass(frozen=True)
class _Transport:
    inner: Any
    owner: _Transports

    def handle_request(self, request: Any) -> Any:
        body = self.owner.body_of(request)
        response = self.inner.handle_request(request)
        return self.owner.guarded(request, body, response, SyncBody, self.owner.http.SyncByteStream)

    async def handle_async_request(self, request: Any) -> Any:
        body = self.owner.body_of(request)
        response = await self.inner.handle_async_request(request)
        return self.owner.guarded(request, body, response, AsyncBody, self.owner.http.AsyncByteStream)


def _refusal_for(request: Any) -> type[Refused]:
    """Anthropic's SDK takes any error but its own for a broken connection, and pays for the request again."""
    sdk = sys.modules.get("anthropic") if "anthropic-version" in request.headers else None
    return _joined(Refused, sdk.AnthropicError) if sdk else Refused


@functools.cache
def _joined(ours: type, theirs: type) -> Any:
    """Our class with a base from a library that we do not import."""
    return type(ours.__name__, (ours, theirs), {"__module__": ours.__module__})
