"""Tools and schemas, from a provider's declarations or from pydantic models."""

import json
from collections.abc import Mapping
from typing import Any

from . import _native
from ._errors import Issue, issues_from
from ._wire import as_sent, to_json


def _is_model(value: object) -> bool:
    return isinstance(value, type) and hasattr(value, "model_json_schema")


def _schema_of(model: Any) -> Any:
    """A default may be infinite, which JSON cannot say, and which checks nothing."""
    return json.loads(to_json(model.model_json_schema()), parse_constant=lambda _: None)


class Tools:
    """The declared tools, compiled once for any number of responses.

    `tools` is what a request to any provider has under that name. Pydantic models may stand in a list under
    their class names, or in a dict by their tools' names.
    """

    def __init__(self, tools: Any) -> None:
        self._models: dict[str, Any] = {}
        if isinstance(tools, Mapping) and tools and all(map(_is_model, tools.values())):
            self._models, tools = dict(tools), []
        elif isinstance(tools, list | tuple):
            self._models = {tool.__name__: tool for tool in tools if _is_model(tool)}
            tools = [as_sent(tool) for tool in tools if not _is_model(tool)]
        if self._models:
            tools += [{"name": name, "parameters": _schema_of(model)} for name, model in self._models.items()]
        self._core = _native.Tools(to_json(as_sent(tools)))

    @property
    def names(self) -> list[str]:
        """The tools' names."""
        return self._core.names()

    def check(self, tool: str, arguments: object) -> list[Issue]:
        """What the tool's JSON Schema has against these arguments."""
        return issues_from(json.loads(self._core.check(tool, to_json(arguments))))


class Schema:
    """A JSON Schema or a pydantic model, compiled once."""

    def __init__(self, schema: Any) -> None:
        self._model = schema if _is_model(schema) else None
        self._core = _native.Schema(to_json(_schema_of(schema) if self._model else schema))

    def check(self, value: object) -> list[Issue]:
        """What the JSON Schema has against this value."""
        return issues_from(json.loads(self._core.check(to_json(value))))
