"""What a predictor and a reader have in common."""

from collections.abc import Mapping
from typing import Any, Generic, Literal, TypeVar

from . import _native
from ._schemas import Tools
from ._wire import to_json

Core = TypeVar("Core", _native.Predictor, _native.Reader)
T = TypeVar("T")


def compiled(tools: Any) -> Tools | None:
    return tools if tools is None or isinstance(tools, Tools) else Tools(tools)


def settings(mapping: object, **others: object) -> str:
    given = {name: value for name, value in others.items() if value is not None}
    return to_json({"mapping": None if mapping is None else to_json(mapping), **given})


def validated(model: Any, text: str) -> Any:
    """A model's own validators can refuse what its JSON Schema lets pass."""
    if model is None:
        return None
    from ._typed import whole

    return whole(model, text)


class PredictedState(Generic[Core]):
    def __init__(self, core: Core, tools: Tools | None, state: Mapping[str, Any] | None) -> None:
        self._core: Core = core
        self._models = tools._models if tools else {}
        if state is not None:
            self.set_base(state)

    @property
    def state(self) -> dict[str, Any]:
        """The base state with the calls laid over it, to show but never to run.

        The same dicts and lists grow at each reading, so copy what you want to keep or change.
        """
        return self._core.state()

    def state_as(self, key: str, model: type[T]) -> T | None:
        """One key as a pydantic model or another type. A field that has not come is its default, or `None`."""
        from ._typed import _pointer, so_far

        read: T | None = so_far(model, self.state.get(key), self.open_paths, _pointer([key]))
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
