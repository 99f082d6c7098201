"""Tools and schemas, from a provider's declarations, a framework's tools or pydantic models."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any

from . import _native
from ._wire import as_sent, to_json


def _is_model(value: object) -> bool:
    return isinstance(value, type) and hasattr(value, "model_json_schema")


def _name_and_schema(tool: Any) -> tuple[str, Any] | None:
    """For a model or a framework's tool. The schema is a pydantic model, a JSON Schema or `None`."""
    if _is_model(tool):
        return tool.__name__, tool
    if inspect.isroutine(tool):
        raise TypeError(
            f"{tool.__name__} is a plain function: wrap it as your framework's tool, such as with @tool"
        )
    if hasattr(type(tool), "tool_call_schema"):
        # LangChain declares its one-string `Tool` with a parameter that this schema does not have.
        takes_one_string = not tool.args_schema and any(kind.__name__ == "Tool" for kind in type(tool).mro())
        schema: Any = None if takes_one_string else tool.tool_call_schema
        is_of_pydantic_1 = hasattr(schema, "schema") and not _is_model(schema)
        return tool.name, schema.schema() if is_of_pydantic_1 else schema
    if hasattr(tool, "function_schema"):
        return tool.name, tool.function_schema.json_schema
    for attribute in ("params_json_schema", "parameters_json_schema"):
        if hasattr(tool, "__dataclass_fields__") and hasattr(tool, attribute):
            return tool.name, getattr(tool, attribute)
    return None


class Tools:
    """The declared tools, compiled once for any number of responses.

    `tools` is what a request to any provider has under that name. A list may also hold the tools of LangChain,
    pydantic-ai and the OpenAI Agents SDK. Pydantic models may stand in it under their class names, or in a dict
    by their tools' names.

    A tool whose schema cannot be used gets one warning, and its calls are refused. The others work as usual.
    """

    def __init__(self, tools: Any) -> None:
        named: list[tuple[str, Any]] = []
        if isinstance(tools, Mapping) and tools and all(map(_is_model, tools.values())):
            named, tools = list(tools.items()), []
        elif isinstance(tools, list | tuple):
            known = list(map(_name_and_schema, tools))
            named = [pair for pair in known if pair]
            tools = [as_sent(tool) for tool, pair in zip(tools, known, strict=True) if not pair]
        self._models = {name: schema for name, schema in named if _is_model(schema)}
        # A model is the only judge of its calls: it accepts more than its JSON Schema says, and less.
        for name, schema in named:
            is_unchecked = schema is None or _is_model(schema)
            tools.append(
                {"type": "function", "name": name} | ({} if is_unchecked else {"parameters": schema})
            )
        self._core = _native.Tools(to_json(as_sent(tools)))
        for problem in self._core.broken():
            self._warn(problem)

    def _warn(self, problem: str) -> None:
        warnings.warn(f"jsofar will refuse the calls of a tool that it cannot check: {problem}", stacklevel=3)


class Schema:
    """The JSON Schema or pydantic model of an answer, compiled once for any number of responses."""

    def __init__(self, schema: Any) -> None:
        self._model = schema if _is_model(schema) else None
        self._core = _native.Schema("{}" if self._model else to_json(schema))
