"""What a reader and a predictor give back."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from . import _native
from ._errors import Issue, issue_from, issues_from
from ._next_request import messages_from, result_record
from ._wire import to_json

Status = Literal["streaming", "pending", "ready", "refused"]


class Options(TypedDict, total=False):
    """Leniencies and limits, as keyword arguments of `Parser`, and as `options` of `Predictor` and `Reader`."""

    lenient: bool
    duplicate_keys: Literal["reject", "last"]
    max_depth: int
    max_text_bytes: int
    max_event_bytes: int
    max_calls: int
    max_turn_bytes: int
    max_values: int
    max_tree_bytes: int


@dataclass(frozen=True, kw_only=True)
class Committed:
    """A call that is whole and valid, and so may be run."""

    name: str
    arguments: dict[str, Any]
    parsed: Any
    """The arguments as the tool's pydantic model, if it was declared as one."""


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    """A tool call of a turn."""

    id: str
    name: str
    namespace: str | None
    status: Status
    """`pending` lasts only while the tool's pydantic model is judging the call."""
    arguments: dict[str, Any] | None
    """What to run it with; `None` unless it is ready."""
    parsed: Any
    """The arguments as the tool's pydantic model, if it was declared as one and the call is ready."""
    text: str
    """The arguments as JSON text, or as they came if the call is not ready."""
    issues: list[Issue]
    verdict: Issue | None
    """While it streams, a reason for which it is certain to be refused."""
    step: int


def call_from(record: dict[str, Any], parsed: Mapping[int | None, Any]) -> ToolCall:
    is_ready = record["status"] == "ready"
    translated: dict[str, Any] = {
        "arguments": json.loads(record["text"]) if is_ready else None,
        "parsed": parsed.get(record["step"]) if is_ready else None,
        "issues": issues_from(record["issues"]),
        "verdict": record["verdict"] and issue_from(record["verdict"]),
    }
    return ToolCall(**record | translated)


@dataclass(frozen=True, kw_only=True)
class Answer:
    """A response's text, read as one JSON value."""

    status: Status
    value: Any
    """The value to act on; `None` unless it is ready."""
    parsed: Any
    """The value as the pydantic model that was given as `answer_schema`, if it is ready."""
    text: str
    issues: list[Issue]


def answer_from(record: dict[str, Any], parsed: Any) -> Answer:
    value, parsed = (json.loads(record["text"]), parsed) if record["status"] == "ready" else (None, None)
    issues = issues_from(record["issues"])
    return Answer(status=record["status"], value=value, parsed=parsed, text=record["text"], issues=issues)


@dataclass(frozen=True, kw_only=True)
class Usage:
    """The tokens that a response took."""

    input_tokens: int
    output_tokens: int


@dataclass(frozen=True, kw_only=True)
class Event:
    """Something that happened in a turn. Its `type` says which of the other fields it has."""

    type: Literal["thinking", "text", "call_started", "arguments", "verdict", "call_ended", "answer_verdict"]
    step: int | None = None
    """The same for all events of one call, or of one stretch of text."""
    text: str = ""
    replaces: bool = False
    """Whether this argument text takes the place of what came before."""
    id: str | None = None
    name: str | None = None
    issue: Issue | None = None
    call: ToolCall | None = None


@dataclass(frozen=True, kw_only=True)
class ResumePoint:
    """Where to ask a new connection to go on."""

    last_event_id: str | None
    sequence_number: int | None


@dataclass(frozen=True, kw_only=True)
class Turn:
    """One response of a model. To run all of its calls or none, check that `issues` is empty."""

    dialect: str | None
    id: str | None
    text: str
    thinking: str
    refusal: str | None
    calls: list[ToolCall]
    answer: Answer | None
    finish_reason: str
    usage: Usage | None
    issues: list[Issue]
    warnings: list[Issue]
    is_over: bool
    paused: bool
    """Whether the provider paused the model before it was done. Send the history back to let it go on."""
    _core: _native.Turn = field(repr=False, compare=False)
    _came_as_objects: bool = field(default=False, repr=False, compare=False)
    _held_bytes: bool = field(default=False, repr=False, compare=False)

    def history(self) -> list[Any]:
        """The messages to append to the conversation, in the provider's own form.

        This and `tool_results` raise `Error` for a framework's stream, since the framework keeps the messages.
        """
        return messages_from(self._core.history(), self._held_bytes)

    def tool_results(self, results: Mapping[str, object] | Iterable[tuple[str, object]]) -> list[Any]:
        """The messages that follow the history, from each ready call's result by its id.

        A result is text, a value to send as JSON, or an exception for a tool that failed. It may also be
        a `ToolImage`, or a list of texts and those. A refused call is answered with its issues.
        """
        pairs = results.items() if isinstance(results, Mapping) else results
        listed = to_json([result_record(id, result) for id, result in pairs])
        return messages_from(self._core.tool_results(listed), self._came_as_objects)
