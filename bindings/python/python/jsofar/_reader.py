"""The way in for a provider's response."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from . import _native
from ._errors import issue_from, issues_from
from ._following import Following, Stream
from ._pending import check
from ._records import Event, Options, ResumePoint, Turn, Usage, answer_from, call_from
from ._schemas import Schema
from ._state import PredictedState, compiled, settings

T = TypeVar("T")


class Reader(PredictedState[_native.Reader]):
    """Reads one response of any provider into predicted state and a `Turn`. It does no I/O, and is for one thread at a time.

    Args:
        tools: What calls are checked against: `Tools`, or anything that `Tools` takes.
        mapping: Which state key shows which argument, as `{key: {"tool_name", "tool_argument"}}`. Without
            one, each call goes under its tool's name. `{}` predicts nothing.
        per_call: Gives each call a key of its own, `KEY:CALL_ID`.
        state: The base state, which the calls are laid over.
        answer: Reads the text as one JSON value, and predicts it under this key.
        answer_schema: A `Schema`, a JSON Schema or a pydantic model for that value. Its key is `answer`
            unless another is named.
        early_release: Makes a call ready once the model has moved on from it.
        dialect: The stream's format, if it is not to be detected: `openai-chat`, `openai-responses`,
            `anthropic`, `gemini`, `gemini-interactions`, `bedrock`, `cohere`, `ollama`, `langchain`,
            `ai-sdk` or `ag-ui`.
        choice: Which of several choices to read.
        expected_calls: Any other number of calls is an issue.
        strict: Turns warnings into issues.
        think_tags: Reads a leading `<think>` block as thinking.
        prefill: The text with which the request began the reply, such as `{`.
        options: Leniencies and limits.
    """

    def __init__(
        self,
        *,
        tools: Any = None,
        mapping: Any = None,
        per_call: bool = False,
        state: Mapping[str, Any] | None = None,
        answer: str | None = None,
        answer_schema: Any = None,
        early_release: bool = False,
        dialect: str | None = None,
        choice: int = 0,
        expected_calls: int | None = None,
        strict: bool = False,
        think_tags: bool = False,
        prefill: str = "",
        options: Options | None = None,
    ) -> None:
        tools = compiled(tools)
        schema = (
            answer_schema
            if answer_schema is None or isinstance(answer_schema, Schema)
            else Schema(answer_schema)
        )
        self._answer_model = schema._model if schema else None
        chosen = settings(
            tools,
            mapping,
            per_call=per_call,
            answer=answer,
            pending_answer=self._answer_model is not None,
            early_release=early_release,
            dialect=dialect,
            choice=choice,
            expected_calls=expected_calls,
            strict=strict,
            think_tags=think_tags,
            prefill=prefill,
            options=options,
        )
        super().__init__(
            _native.Reader(chosen, tools and tools._core, schema._core if schema else None), tools, state
        )
        self._parsed: dict[int | None, Any] = {}

    def push(self, body: str | bytes | bytearray | memoryview) -> None:
        """Reads the next bytes of the body, cut anywhere. Only a response past a limit raises `Refused`."""
        self._advance(self._core.push, body)

    def push_event(self, event: Any) -> None:
        """Reads one event: an SDK's object, a dict, or its JSON text. A whole response is one event too."""
        self._advance(self._core.push_event, event)

    def follow(self, stream: Stream) -> Following[dict[str, Any]]:
        """Reads a stream of events or of bytes to its end, and yields the state whenever it has changed.

        `turn` then has the verdicts. If the stream raises, the rollback is yielded and the exception goes on.
        Leaving the loop early cancels the turn. After a stream that broke, `resume` may go on with the response.
        """
        return self._following(stream, self._core.new_states)

    def follow_events(self, stream: Stream) -> Following[Event]:
        """As `follow`, but yields each `Event`, with the model's text and thinking."""
        return self._following(stream, self.events)

    def _following(self, stream: Stream, news: Callable[[], Iterable[T]]) -> Following[T]:
        def last(error: Exception | None) -> Iterator[T]:
            yield from news()
            if error:
                raise error

        return Following(self, stream, news, last)

    def events(self) -> list[Event]:
        """What has happened since the last call."""
        events = json.loads(self._core.events())
        for event in events:
            event["issue"] = issue_from(event["issue"]) if "issue" in event else None
            event["call"] = call_from(event["call"], self._parsed) if "call" in event else None
        return [Event(**event) for event in events]

    @property
    def turn(self) -> Turn:
        """A copy of the turn so far, at the cost of its size."""
        core = self._core.turn()
        record = json.loads(core.record())
        record["calls"] = [call_from(call, self._parsed) for call in record["calls"]]
        record["issues"], record["warnings"] = issues_from(record["issues"]), issues_from(record["warnings"])
        record["usage"] = record["usage"] and Usage(**record["usage"])
        record["answer"] = record["answer"] and answer_from(record["answer"], self._parsed.get(None))
        came_as_objects, held_bytes = self._core.what_events_held()
        return Turn(**record, _core=core, _came_as_objects=came_as_objects, _held_bytes=held_bytes)

    def decline(self, call_id: str, reason: str) -> Turn:
        """Refuses a call because the user said no, even while it streams, and gives the turn anew.

        The model is told the reason. A turn that you hold already is a copy, and does not change.
        """
        self._advance(self._core.decline, call_id, reason)
        return self.turn

    def roll_back(self, call_id: str) -> None:
        """Rolls a ready call's keys back, as when its tool fails. The call stays ready; `decline` refuses one."""
        self._core.roll_back(call_id)

    def resume(self) -> ResumePoint | None:
        """Readies the reader for a new connection to the same response; `None` if it cannot be resumed.

        It also works after `fail`, and after `follow` has ended with a broken stream: the calls that the break
        cut off stream again. `finish` and `cancel` are final.
        """
        point = self._advance(self._core.resume)
        return ResumePoint(last_event_id=point[0], sequence_number=point[1]) if point else None

    def finish(self) -> Turn:
        """Declares the body over, and gives the final turn."""
        self._advance(self._core.finish)
        return self.turn

    def fail(self, message: str, status: int | None = None) -> Turn:
        """Finishes a response that failed outside its body, such as by a time-out or with an HTTP `status`."""
        self._advance(self._core.fail, message, f"{status or 0:d}")
        return self.turn

    def cancel(self) -> Turn:
        """Finishes a response that you have stopped reading."""
        self._advance(self._core.cancel)
        return self.turn

    def _advance(self, operation: Callable[..., T], *arguments: object) -> T:
        """For whatever may leave a call or the answer pending."""
        try:
            return operation(*arguments)
        finally:
            if pending := self._core.pending():
                self._validate(pending)

    def _validate(self, pending: str) -> None:
        for checked in check(pending, self._model_of, self._core.validate):
            self._parsed[checked.step] = checked.parsed
            self._core.validate(checked.ticket, checked.findings)

    def _model_of(self, step: int | None, tool: str) -> Any:
        return self._answer_model if step is None else self._models[tool]
