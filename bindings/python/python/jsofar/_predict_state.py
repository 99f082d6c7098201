"""Predicted state among the AG-UI events of any agent."""

import hashlib
import inspect
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, Generator, Iterable
from typing import Any, TypeVar, overload

from . import _native
from ._agui_events import Spelling, as_json, field
from ._records import Options
from ._state import settings
from ._waiting import WAITING
from ._wire import to_json

E = TypeVar("E")


@overload
def predict_state(
    events: AsyncIterable[E], *, mapping: Any = None, input: Any = None, options: Options | None = None
) -> AsyncGenerator[E, None]: ...
@overload
def predict_state(
    events: Iterable[E], *, mapping: Any = None, input: Any = None, options: Options | None = None
) -> Generator[E, None, None]: ...
def predict_state(
    events: AsyncIterable[E] | Iterable[E],
    *,
    mapping: Any = None,
    input: Any = None,
    options: Options | None = None,
) -> AsyncGenerator[E, None] | Generator[E, None, None]:
    """Yields a run's AG-UI events, with `STATE_DELTA` events among them that show its calls as they stream.

    If the source stops or raises, the rollbacks come first. Closing the result closes the source.

    Args:
        events: Objects of `ag_ui.core`, or dicts, sync or async. The result is of the same kind.
        mapping: Which state key shows which argument, as for `Reader`. Without one, the run's own
            `PredictState` event counts.
        input: The run's `RunAgentInput`, as an object or a dict. Its state is what a rollback goes back to,
            and it has a person's answer to a call that waited for approval. It is found without this
            if `events` comes straight from `ag-ui-langgraph` or pydantic-ai.
        options: Leniencies and limits.
    """
    input = _input_of(events) if input is None else input
    step = _Step(settings(None, mapping, options=options), input)
    return _AsyncEvents(events, step) if isinstance(events, AsyncIterable) else _Events(events, step)


def _input_of(events: object) -> object:
    """The `RunAgentInput` that a generator was called with, since few agents repeat it in `RUN_STARTED`."""
    frame = getattr(events, "ag_frame", getattr(events, "gi_frame", None))
    arguments = dict(frame.f_locals) if frame else {}
    candidates = [*arguments.values(), getattr(arguments.get("self"), "run_input", None)]
    found = {id(each): each for each in candidates if type(each).__name__ == "RunAgentInput"}
    return found.popitem()[1] if len(found) == 1 else None


class _Step:
    def __init__(self, chosen: str, input: Any) -> None:
        thread = field(input, "thread_id") or field(input, "threadId")
        self._key = hashlib.sha256(to_json([thread, chosen]).encode()).digest() if thread else None
        self._core = WAITING.take(self._key) or _native.PredictState(chosen)
        if input is not None:
            self._core.set_input(to_json(input))  # At once, since an agent may change its input.
        self._spelling = Spelling()
        self.due = deque[Any]()
        self.ending: BaseException | None = None
        """What to raise once nothing is due."""

    def push(self, event: Any) -> None:
        texts = self._core.push(as_json(event))
        self._spelling.note(event)
        self.due.extend(map(self._spelling.event, texts))
        if self._key and (waiting := self._core.waiting()):
            WAITING.keep(self._key, *waiting)

    def finish(self, ending: Exception) -> None:
        self.due.extend(map(self._spelling.event, self._core.finish()))
        self.ending = ending

    def close(self, ending: Exception) -> None:
        self.due.clear()
        self.ending = ending


# These are classes because a generator that is closed before its first item runs no `finally`.
class _Events(Generator[E, None, None]):
    def __init__(self, source: Iterable[E], step: _Step) -> None:
        self._source, self._items, self._step = source, iter(source), step

    def send(self, value: None) -> E:
        step = self._step
        while not step.due and step.ending is None:
            try:
                step.push(next(self._items))
            except Exception as error:  # noqa: BLE001 - it is raised once the rollback is out
                step.finish(error)
        event: E = step.due.popleft() if step.due else self.throw(step.ending)
        return event

    def throw(self, error: Any, *_: Any) -> Any:
        self._step.close(StopIteration())
        for close in _closers(self._items, self._source):
            close()
        raise error


class _AsyncEvents(AsyncGenerator[E, None]):
    def __init__(self, source: AsyncIterable[E], step: _Step) -> None:
        self._source, self._items, self._step = source, aiter(source), step

    async def asend(self, value: None) -> E:
        step = self._step
        while not step.due and step.ending is None:
            try:
                step.push(await anext(self._items))
            except Exception as error:  # noqa: BLE001 - it is raised once the rollback is out
                step.finish(error)
        event: E = step.due.popleft() if step.due else await self.athrow(step.ending)
        return event

    async def athrow(self, error: Any, *_: Any) -> Any:
        self._step.close(StopAsyncIteration())
        for close in _closers(self._items, self._source):
            if inspect.isawaitable(closing := close()):
                await closing
        raise error


def _closers(items: object, source: object) -> list[Any]:
    both = [items] if items is source else [items, source]
    return [close for each in both if (close := getattr(each, "aclose", getattr(each, "close", None)))]
