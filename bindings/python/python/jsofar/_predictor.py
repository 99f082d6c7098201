"""The way in for calls that a client library has taken out of a response."""

import json
from collections.abc import Mapping
from typing import Any, cast

from . import _native
from ._errors import Error, Issue, Refused, from_failure, issue_from
from ._pending import check
from ._records import Committed, Options
from ._state import PredictedState, compiled, settings
from ._wire import exact_json


def _verdict(text: str | None) -> Issue | None:
    return None if text is None else issue_from(json.loads(text))


def _ended(outcome: tuple[str, str] | str, parsed: Any) -> Committed | Error:
    if isinstance(outcome, str):
        return from_failure(outcome)
    return Committed(name=outcome[0], arguments=json.loads(outcome[1]), parsed=parsed)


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
        core = _native.Predictor(
            settings(tools, mapping, per_call=per_call, options=options), tools and tools._core
        )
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

    def push_parsed(self, key: int | str, value: object) -> Issue | None:
        """Gives a call's whole arguments as a server has parsed them: a dict in place of text.

        Such a server may have closed what was cut off, so `end` then refuses the call at the token limit.
        """
        return _verdict(self._core.push_parsed(key, exact_json(value)))

    def end(self, reason: str | None) -> dict[int | str, Committed | Refused]:
        """Ends the response with the provider's finish reason, or with `None` if its stream broke.

        Gives the verdict of a `Reader` on each call that was open, by its key. A refused call is rolled back,
        and its `Refused` is given, not raised.
        """
        return cast("dict[int | str, Committed | Refused]", self._verdicts(*self._core.end(reason)))

    def finish(self, key: int | str) -> Committed:
        """Ends a call whose arguments you know to be over.

        Raises `Refused`, and rolls the state back, if the call must not be run. No text at all means `{}`, so
        use `end` if the stream may have been cut off.
        """
        verdict = self._verdicts(*self._core.finish(key))[key]
        if isinstance(verdict, Error):
            raise verdict
        return verdict

    def _verdicts(
        self, outcomes: list[tuple[int | str, tuple[str, str] | str | None]], pending: str | None
    ) -> dict[int | str, Committed | Error]:
        """The calls without an outcome are the pending ones, in the same order."""
        validate = self._core.validate
        checked = check(pending, lambda _, tool: self._models[tool], validate) if pending else []
        validated = (_ended(validate(each.ticket, each.findings), each.parsed) for each in checked)
        return {key: _ended(outcome, None) if outcome else next(validated) for key, outcome in outcomes}

    def raw_arguments(self, key: int | str) -> str | None:
        """A call's text as it came, even if it was refused."""
        return self._core.raw_arguments(key)

    def reject(self, key: int | str) -> None:
        """Rolls back a call, open or committed, as when its tool fails."""
        self._core.reject(key)
