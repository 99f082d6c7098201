"""The way in for calls that a client library has taken out of a response."""

import json
from collections.abc import Mapping
from typing import Any

from . import _native
from ._errors import Issue, Refused, issue_from, issues_from
from ._records import Committed, Options
from ._schemas import validated
from ._state import PredictedState, compiled, settings


def _verdict(text: str | None) -> Issue | None:
    return None if text is None else issue_from(json.loads(text))


def _refusal(failure: str) -> Refused:
    return Refused(issues_from(json.loads(failure)["issues"]))


class Predictor(PredictedState[_native.Predictor]):
    """Turns calls that start, grow and end into predicted state, and checks each at its end.

    A call is known by a key of your choice, such as its index or id. A method that gives an `Issue` does so
    as soon as the call is certain to be refused. The arguments are those of `Reader`.
    """

    def __init__(
        self,
        *,
        tools: Any = None,
        mapping: Any = None,
        per_call: bool = False,
        state: Mapping[str, Any] | None = None,
        options: Options | None = None,
    ) -> None:
        tools = compiled(tools)
        core = _native.Predictor(settings(mapping, per_call=per_call, options=options), tools and tools._core)
        super().__init__(core, tools, state)

    def start(self, key: int | str, name: str | None) -> Issue | None:
        """Opens a call. Use `set_name` for a name that has not come yet."""
        return _verdict(self._core.start(key, name))

    def set_name(self, key: int | str, name: str) -> Issue | None:
        """Names an open call."""
        return _verdict(self._core.set_name(key, name))

    def push(self, key: int | str, delta: str) -> Issue | None:
        """Reads more of a call's arguments. Raises `Refused` if they are malformed."""
        return _verdict(self._core.push(key, delta))

    def push_so_far(self, key: int | str, text: str) -> Issue | None:
        """As `push`, for a library that hands over all the text so far."""
        return _verdict(self._core.push_so_far(key, text))

    def end(self, reason: str | None) -> dict[int | str, Committed | Refused]:
        """Ends the response with the provider's finish reason, or with `None` if its stream broke.

        Gives the verdict of a `Reader` on each call that was open, by its key. A refused call is rolled back,
        and its `Refused` is given, not raised.
        """
        ended = self._core.end(reason)
        verdicts: dict[int | str, Committed | Refused] = {}
        try:
            for key, call, failure in ended:
                try:
                    verdicts[key] = self._validated(key, *call) if call else _refusal(failure)
                except Refused as refused:
                    verdicts[key] = refused
        except BaseException:
            # The caller gets no verdict, so nothing may stay committed.
            for key, *_ in ended:
                self.reject(key)
            raise
        return verdicts

    def finish(self, key: int | str, text: str | None = None) -> Committed:
        """Ends a call whose arguments you know to be over, with the provider's final `text` if there is one.

        Raises `Refused`, and rolls the state back, if the call must not be run. No text at all means `{}`, so
        use `end` if the stream may have been cut off.
        """
        return self._validated(key, *self._core.finish(key, text))

    def _validated(self, key: int | str, name: str, arguments: str) -> Committed:
        try:
            return Committed(
                name=name,
                arguments=json.loads(arguments),
                parsed=validated(self._models.get(name), arguments),
            )
        except BaseException:
            self.reject(key)
            raise

    def raw_arguments(self, key: int | str) -> str | None:
        """A call's text as it came, even if it was refused."""
        return self._core.raw_arguments(key)

    def reject(self, key: int | str) -> None:
        """Refuses a call, open or committed, and rolls its keys back."""
        self._core.reject(key)

    def abandon_all(self) -> None:
        """Rejects every open call, as when a stream breaks."""
        self._core.abandon_all()
