"""What a predictor and a reader have in common."""

from collections.abc import Mapping
from typing import Any, Generic, Literal, TypeVar

from . import _native
from ._missing import SoFar
from ._schemas import Tools
from ._so_far import Followers
from ._wire import to_json

Core = TypeVar("Core", _native.Predictor, _native.Reader)


def compiled(tools: Any) -> Tools | None:
    return tools if tools is None or isinstance(tools, Tools) else Tools(tools)


def settings(tools: Tools | None, mapping: object, **others: object) -> str:
    given = {name: value for name, value in others.items() if value is not None}
    given["pending_tools"] = list(tools._models) if tools else []
    return to_json({"mapping": None if mapping is None else to_json(mapping), **given})


class PredictedState(Generic[Core]):
    def __init__(self, core: Core, tools: Tools | None, state: Mapping[str, Any] | None) -> None:
        self._core: Core = core
        self._models = tools._models if tools else {}
        self._followers = Followers()
        if state is not None:
            self.set_base(state)

    @property
    def state(self) -> dict[str, Any]:
        """The base state with the calls laid over it, to show but never to run.

        The same dicts and lists grow at each reading, so copy what you want to keep or change.
        """
        return self._core.state()

    def state_so_far(self, key: str, model: object) -> SoFar | None:
        """One key as a pydantic model, a dataclass, a `TypedDict` or another type, at the cost of what is new.

        It has only what the model wrote, and never takes that back. A field that has not come, or does not
        fit its type, is `MISSING`; a dict lacks the key. No default is filled in, and no validator is run.
        A member of a union shows once its tag has ended. Later results share the finished parts, so do not
        change them. A list, tuple or dict that is still open after 1,024 parts is a read-only `Sequence` or
        `Mapping` until it ends, since a copy for each delta would cost too much.
        """
        read: SoFar | None = self._followers.read(key, model, self._core.progress(key))
        return read

    def status(self, key: str) -> Literal["base", "predicted", "committed"] | None:
        """Where a key's value comes from. A predicted one may yet be rolled back."""
        return self._core.status(key)

    @property
    def open_paths(self) -> list[str]:
        """The JSON Pointers of the values in the state that have not ended. All else is complete."""
        return self._core.open_paths()

    def set_base(self, state: Mapping[str, Any]) -> None:
        """Replaces the base state, and with it all that was committed. Open calls stay on top."""
        self._core.set_base(to_json(state))
