"""Show a model's tool call while it streams, and run it only if it is whole and valid.

`Parser` reads one JSON text, `Predictor` the calls that a client library hands over, and `Reader` a
provider's whole response. `guard` protects any framework at its HTTP client. `predict_state` adds
predicted state to the AG-UI events of any agent.
"""

import importlib
from typing import TYPE_CHECKING

from ._encoders import AgUi, Patcher, to_sse
from ._errors import Error, Issue, ParseError, Refused
from ._guard import guard
from ._missing import MISSING, Missing, SoFar
from ._native import Parser
from ._next_request import ToolImage
from ._predict_state import predict_state
from ._predictor import Predictor
from ._reader import Reader
from ._records import Answer, Committed, Event, Options, ResumePoint, ToolCall, Turn, Usage
from ._schemas import Schema, Tools

__all__ = [
    "MISSING",
    "AgUi",
    "Answer",
    "Committed",
    "Error",
    "Event",
    "Issue",
    "Missing",
    "Options",
    "ParseError",
    "Parser",
    "Patcher",
    "Predictor",
    "Reader",
    "Refused",
    "ResumePoint",
    "Schema",
    "SoFar",
    "ToolCall",
    "ToolImage",
    "Tools",
    "Turn",
    "Usage",
    "guard",
    "predict_state",
    "to_sse",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """`jsofar.langchain` needs LangChain, so it is imported only when it is asked for."""
        if name == "langchain":
            return importlib.import_module("jsofar.langchain")
        raise AttributeError(f"module 'jsofar' has no attribute {name!r}")
