"""Running pydantic on what the core holds pending. The core turns the findings into the verdict."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from ._errors import Refused
from ._wire import to_json

_INTERRUPTED = to_json([["SCHEMA_VIOLATION", "", "its validation was interrupted"]])


class Checked(NamedTuple):
    ticket: int
    step: int | None
    parsed: Any
    findings: str


def check(
    pending: str, model_of: Callable[[int | None, str], Any], validate: Callable[[int, str], object]
) -> list[Checked]:
    """What each model finds. If that is interrupted, `validate` is told so, and nothing is left pending."""
    handed_over = json.loads(pending)
    try:
        return [
            Checked(ticket, step, *_run(model_of(step, tool), text))
            for ticket, step, tool, text in handed_over
        ]
    except BaseException:
        for ticket, *_ in handed_over:
            validate(ticket, _INTERRUPTED)
        raise


def _run(model: Any, text: str) -> tuple[Any, str]:
    from ._typed import whole

    try:
        return whole(model, text), "[]"
    except Refused as refused:
        return None, to_json([[issue.code, issue.path, issue.detail] for issue in refused.issues])
