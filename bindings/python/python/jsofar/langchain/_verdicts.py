"""The core's verdicts on LangChain's calls, as plain values that a cache or a checkpoint can keep."""

import contextlib
import dataclasses
import json
import warnings
from collections.abc import Iterable
from typing import Any, TypedDict

from langchain_core.tools import BaseTool
from langchain_core.utils.pydantic import get_fields
from pydantic import BaseModel

from .._errors import Error, ParseError, Refused
from .._native import Parser
from .._reader import Reader
from .._records import ToolCall, Turn
from .._schemas import Tools
from .._typed import faults_in
from .._wire import to_json


class Refusal(TypedDict):
    name: str
    text: str
    issues: list[dict[str, Any]]


class Verdict(TypedDict):
    id: str
    name: str
    args: dict[str, Any]
    refusal: Refusal | None


def verdicts_of(turn: Turn) -> list[Verdict]:
    verdicts = []
    for call, text in zip(turn.calls, turn._core.failures(), strict=True):
        name, issues = call.name or "unnamed", [dataclasses.asdict(issue) for issue in call.issues]
        refusal = None if call.status == "ready" else Refusal(name=name, text=text, issues=issues)
        verdicts.append(Verdict(id=call.id, name=name, args=_arguments(call), refusal=refusal))
    return verdicts


def _arguments(call: ToolCall) -> dict[str, Any]:
    """The model is shown a refused call as it wrote it, if that was an object at all."""
    if call.arguments is not None:
        return call.arguments
    with contextlib.suppress(ParseError):
        parser = Parser()
        parser.push(call.text)
        if isinstance(written := parser.finish(), dict):
            return written
    return {}


def push(reader: Reader, message: object) -> None:
    with contextlib.suppress(Refused):  # A limit ends the turn, and refuses its calls.
        reader.push_event(message)


class Judge:
    """Asks the core, with a gate's settings."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._looked_at: set[str] = set()

    def warn_of_unreadable(self, tools: Iterable[BaseTool | dict[str, Any]]) -> None:
        """Once for each tool, since its calls will run with arguments that nothing has checked."""
        for tool in tools:
            name = name_of(tool)
            if name is None or name in self._looked_at:
                continue
            self._looked_at.add(name)
            if (declaration := _declaration(tool, name)) and (problem := _problem_with(declaration)):
                warnings.warn(
                    f'jsofar judges only whether calls of "{name}" are whole: {problem}', stacklevel=2
                )

    def reader(self) -> Reader:
        """It has no tools, and so judges only whether calls are whole."""
        return Reader(dialect="langchain", **self._settings)

    def read(self, messages: Iterable[object]) -> list[Verdict]:
        reader = self.reader()
        for message in messages:
            push(reader, message)
        return verdicts_of(reader.finish())

    def check(self, tool: BaseTool | dict[str, Any], name: str, args: dict[str, Any]) -> Verdict:
        """A whole call against its tool or declaration. A schema that cannot be read has no say."""
        passed = Verdict(id="", name=name, args=args, refusal=None)
        declaration = _declaration(tool, name)
        if isinstance(tool, BaseTool) and declaration is None:
            faults = _faults(tool, args)
            return self._one(_Reporter(faults, tools={name: _Pending}), name, "{}") if faults else passed
        injected = (
            {key: args[key] for key in _injected_keys(tool) if key in args}
            if isinstance(tool, BaseTool)
            else {}
        )
        try:
            tools = _QuietTools([declaration])
            text = to_json({key: value for key, value in args.items() if key not in injected})
        except (Error, TypeError, ValueError):
            return passed
        verdict = self._one(Reader(tools=tools, **self._settings), name, text)
        codes = {issue["code"] for issue in verdict["refusal"]["issues"]} if verdict["refusal"] else set()
        verdict["args"] |= injected
        return passed if codes & {"TOOL_BROKEN", "UNKNOWN_FUNCTION"} else verdict

    def unknown(self, name: str, known: Iterable[str]) -> Refusal | None:
        tools = Tools([{"type": "function", "name": each} for each in known])
        return self._one(Reader(tools=tools), name, "{}")["refusal"]

    def _one(self, reader: Reader, name: str, text: str) -> Verdict:
        call = {"index": 0, "id": "call", "name": name, "args": text}
        ending = {"finish_reason": "tool_calls"}
        push(reader, {"type": "AIMessageChunk", "tool_call_chunks": [call], "response_metadata": ending})
        return verdicts_of(reader.finish())[0]


def name_of(tool: BaseTool | dict[str, Any]) -> str | None:
    return tool.get("function", tool).get("name") if isinstance(tool, dict) else getattr(tool, "name", None)


def _declaration(tool: BaseTool | dict[str, Any], name: str) -> dict[str, Any] | None:
    """`None` for a tool that is not judged by a JSON Schema."""
    if isinstance(tool, dict):
        return tool
    is_a_schema = isinstance(tool.args_schema, dict)
    return {"type": "function", "name": name, "parameters": tool.args_schema} if is_a_schema else None


def _problem_with(declaration: dict[str, Any]) -> str | None:
    try:
        return next(iter(_QuietTools([declaration])._core.broken()), None)
    except (Error, TypeError, ValueError) as error:
        return str(error)


class _QuietTools(Tools):
    def _warn(self, problem: str) -> None:
        pass


class _Pending(BaseModel):
    """The core waits for the findings on a tool that is declared as a model."""


class _Reporter(Reader):
    """Has the core word the faults that a tool's model has found."""

    def __init__(self, faults: list[tuple[str, str, str]], tools: Any) -> None:
        super().__init__(tools=tools)
        self._faults = faults

    def _validate(self, pending: str) -> None:
        for ticket, *_ in json.loads(pending):
            self._core.validate(ticket, to_json(self._faults))


def _injected_keys(tool: BaseTool) -> set[str]:
    """The arguments that the agent supplies, and the model does not."""
    keys = set(getattr(tool, "_injected_args_keys", ()))
    own, shown = tool.args_schema, tool.tool_call_schema
    if isinstance(own, type) and isinstance(shown, type):
        keys |= get_fields(own).keys() - get_fields(shown).keys()
    return keys


def _faults(tool: BaseTool, args: dict[str, Any]) -> list[tuple[str, str, str]]:
    """Validates as the tool will, on a copy, since a validator may change what it is given."""
    model: Any = tool.args_schema
    if model is None or not get_fields(model):
        return []
    injected = _injected_keys(tool)
    validate = model.model_validate if issubclass(model, BaseModel) else model.parse_obj
    try:
        validate({key: _copy(value) for key, value in args.items()})
    except Exception as error:  # noqa: BLE001 - a validator may raise anything
        # A fault of the whole object may come from an injected argument that is not there yet.
        excused = {f"/{key}" for key in injected} | ({""} if injected - args.keys() else set())
        return [fault for fault in faults_in(error) if "/".join(fault[1].split("/")[:2]) not in excused]
    return []


def _copy(value: Any) -> Any:
    if type(value) is dict:
        return {key: _copy(member) for key, member in value.items()}
    return list(map(_copy, value)) if type(value) is list else value
