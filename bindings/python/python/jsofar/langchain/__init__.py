"""A middleware that lets a LangChain agent run a tool call only if it is whole and valid.

The model step judges whether each call is whole, and adds no message, so other middleware finds the model's
last. The tool step judges the arguments that the tool would get, and answers the refused calls.
"""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langgraph.prebuilt.tool_node import ToolCallRequest

from .._errors import Refused
from .._reader import Reader
from .._records import Options
from ._history import refused_replies, restore_names
from ._model_step import Listener, StateWriter
from ._tool_step import Answer, Result, ToolStep
from ._verdicts import Judge

__all__ = ["Gate"]


class Gate(AgentMiddleware[Any, Any, Any]):
    """Judges each call by the model's own text and finish reason, and answers a refused one with its issues.

    The answer is a `ToolMessage` with the status `error`, and the model is asked again. The gate may stand
    anywhere among the middleware, and its verdicts are kept in checkpoints.

    A reply that is not streamed has lost the model's own text, so its calls are refused unless it ended cleanly.

    Args:
        max_retries: How often in a row the model is asked again after a reply whose calls were all refused.
            One more such reply raises `Refused`. `None` sets no limit.
        stream_state: Writes `{"predicted_state": state}` to LangGraph's `custom` stream as a model call's
            predicted state grows. The model then always streams. `mapping` and `per_call` shape that state;
            they and the other arguments are those of `Reader`.
    """

    def __init__(
        self,
        *,
        max_retries: int | None = 5,
        stream_state: bool = False,
        mapping: Any = None,
        per_call: bool = False,
        strict: bool = False,
        options: Options | None = None,
    ) -> None:
        super().__init__()
        settings: dict[str, Any] = {
            "mapping": mapping,
            "per_call": per_call,
            "strict": strict,
            "options": options,
        }
        Reader(**settings)  # A wrong setting fails here, and not in a run.
        self._max_retries, self._judge = max_retries, Judge(settings)
        self._listener = StateWriter if stream_state else Listener

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        with self._begin(request) as listener:
            return listener.judged(handler(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        with self._begin(request) as listener:
            return listener.judged(await handler(request))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        step = ToolStep(self._judge, request)
        result = step.refusal() or step.unless_unknown(handler(step.checked_request()))
        return result.send() if isinstance(result, Answer) else result

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        step = ToolStep(self._judge, request)
        result = step.refusal() or step.unless_unknown(await handler(step.checked_request()))
        return await result.asend() if isinstance(result, Answer) else result

    def _begin(self, request: ModelRequest[Any]) -> Listener:
        self._judge.warn_of_unreadable(request.tools)
        history = request.state.get("messages", request.messages)
        restore_names([*history, *request.messages])
        replies = refused_replies(history)
        if self._max_retries is not None and len(replies) > self._max_retries:
            raise Refused(replies[0])
        return self._listener(self._judge, request)
