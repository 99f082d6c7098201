"""Issues and exceptions."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Issue:
    """A reason not to run a call, or a warning. As a string, it is a line that a model can correct itself from."""

    code: str
    detail: str
    call: str | None = None
    """The tool's name."""
    path: str | None = None
    """The JSON Pointer into the arguments."""
    cause: str | None = None
    offset: int | None = None
    """The place in the arguments, in bytes of UTF-8."""
    status: int | None = None
    """The HTTP status of a `PROVIDER_ERROR`, if it is known."""
    retryable: bool | None = None
    """Whether sending the same request again may help. Only a `PROVIDER_ERROR` says."""
    message: str = field(default="", repr=False)

    def __str__(self) -> str:
        return self.message


def issue_from(record: dict[str, Any]) -> Issue:
    return Issue(**{name: value for name, value in record.items() if name in Issue.__dataclass_fields__})


def issues_from(records: list[dict[str, Any]]) -> list[Issue]:
    return [issue_from(record) for record in records]


class Error(ValueError):
    """Any error of jsofar's. `kind` names the cause; `offset` and `path` are the place, where it has one."""

    def __init__(self, message: str, kind: str, offset: int | None = None, path: str | None = None) -> None:
        super().__init__(message, kind, offset, path)
        self.kind, self.offset, self.path = kind, offset, path

    def __str__(self) -> str:
        return str(self.args[0])


class ParseError(Error):
    """A text that is cut off or malformed. `offset` counts characters of a `str`, and bytes of `bytes`."""

    offset: int
    path: str


class Refused(Error):
    """A call that must not be run, or a response past a limit. `kind` is the code of the first of its `issues`."""

    def __init__(self, issues: Sequence[Issue]) -> None:
        super().__init__("; ".join(map(str, issues)), issues[0].code, issues[0].offset, issues[0].path)
        self.issues = list(issues)

    def __reduce__(self) -> tuple[Any, ...]:
        return Refused, (self.issues,)


def from_failure(text: str) -> Error:
    failure = json.loads(text)
    return (
        Refused(issues_from(failure["issues"]))
        if failure["issues"]
        else Error(failure["message"], failure["kind"])
    )
