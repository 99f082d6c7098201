"""A middleware that lets a LangChain agent run a tool call only if it is whole and valid."""

import contextlib
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar
from uuid import UUID

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.structured_output import ToolStrategy
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.tracers.context import register_configure_hook

from ._errors import Issue, ParseError, Refused
from ._native import Parser
from ._reader import Reader
from ._records import Options, ToolCall
from ._schemas import Tools

__all__ = ["Gate"]

T = TypeVar("T")
_REFUSED = "The call was not run."

# LangChain hands this variable's callback to each model that is called while it is set.
_listener: ContextVar["_Listener | None"] = ContextVar("jsofar_listener", default=None)
register_configure_hook(_listener, inheritable=False)


class Gate(AgentMiddleware[Any, Any, Any]):
    """Judges each call by the model's own text and finish reason, and answers a refused one with its issues.

    The answer is a `ToolMessage` with the status `error`, so it is kept in checkpoints, and the model is asked
    again. List the gate after any middleware that adds tools.

    A reply that is not streamed has lost the model's own text, so its calls are refused unless it ended cleanly.

    Args:
        max_retries: How often in a row the model is asked again after a reply whose calls were all refused.
            One more such reply raises `Refused`. `None` sets no limit.
        stream_state: Writes `{"predicted_state": state}` to LangGraph's `custom` stream whenever a model call's
            predicted state changes. The model then always streams. `mapping` and `per_call` shape that state;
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
        self._max_retries, self._stream_state = max_retries, stream_state
        self._settings: dict[str, Any] = {
            "mapping": mapping,
            "per_call": per_call,
            "strict": strict,
            "options": options,
        }
        self._warned_of: set[str] = set()
        Reader(**self._settings)  # A wrong setting fails here, and not in a run.

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        with self._listening(request) as listener:
            return listener.answered(handler(_with_one_answer_each(request)))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        with self._listening(request) as listener:
            return listener.answered(await handler(_with_one_answer_each(request)))

    @contextlib.contextmanager
    def _listening(self, request: ModelRequest[Any]) -> Iterator["_Listener"]:
        tools = _RequestTools([*request.tools, *_output_tools(request.response_format)], self._warned_of)
        kind = _StateWriter if self._stream_state else _Listener
        listener = kind(lambda: Reader(tools=tools, dialect="langchain", **self._settings), request.runtime)
        token = _listener.set(listener)
        try:
            yield listener
        finally:
            _listener.reset(token)
        is_spent = self._max_retries is not None and _retries(request.messages) >= self._max_retries
        if is_spent and listener.issues_if_all_refused:
            raise Refused(listener.issues_if_all_refused)


class _RequestTools(Tools):
    """Each model call declares its tools again, but a broken one is worth only one warning."""

    def __init__(self, tools: Any, warned_of: set[str]) -> None:
        self._warned_of = warned_of
        super().__init__(tools)

    def _warn(self, problem: str) -> None:
        if problem not in self._warned_of:
            super()._warn(problem)
            self._warned_of.add(problem)


def _is_refusal(message: ToolMessage) -> bool:
    return message.status == "error" and message.text.startswith(_REFUSED)


def _retries(messages: list[AnyMessage]) -> int:
    """How many of the latest replies had all their calls refused. The messages say, so runs share no count."""
    count = 0
    refused: set[str | None] = set()
    for message in reversed(messages):
        if isinstance(message, ToolMessage):
            refused |= {message.tool_call_id} if _is_refusal(message) else set()
        elif (
            isinstance(message, AIMessage)
            and refused
            and refused >= {call["id"] for call in message.tool_calls}
        ):
            count, refused = count + 1, set()
        else:
            break
    return count


def _output_tools(response_format: Any) -> list[dict[str, str]]:
    """Structured output may come as a call, which LangChain validates itself."""
    if response_format is None:
        return []
    strategy = response_format
    if not isinstance(strategy, ToolStrategy):
        strategy = ToolStrategy(
            response_format if isinstance(response_format, type) else getattr(strategy, "schema", strategy)
        )
    return [{"type": "function", "name": spec.name} for spec in strategy.schema_specs]


def _with_one_answer_each(request: ModelRequest[Any]) -> ModelRequest[Any]:
    """A reviewer's "no" to a call that was refused already is a second answer, which providers reject."""
    messages: list[AnyMessage] = []
    refused: set[str] = set()
    for message in request.messages:
        if not isinstance(message, ToolMessage):
            refused.clear()
        elif message.tool_call_id in refused:
            continue
        elif _is_refusal(message):
            refused.add(message.tool_call_id)
        messages.append(message)
    return request.override(messages=messages)


class _Listener(BaseCallbackHandler):
    """Reads the chunks, since LangChain repairs the arguments when it adds them up."""

    run_inline = True
    raise_error = True

    def __init__(self, new_reader: Callable[[], Reader], runtime: Any) -> None:
        self._new_reader, self._runtime = new_reader, runtime
        self._readers: dict[UUID, Reader] = {}
        self._refusals: dict[str | None, list[ToolMessage]] = {}
        self.issues_if_all_refused: list[Issue] = []

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, run_id: UUID, **_: Any) -> None:
        if isinstance(chunk, ChatGeneration):
            reader = self._readers.get(run_id) or self._readers.setdefault(run_id, self._new_reader())
            message = chunk.message
            if chunk.generation_info:
                metadata = chunk.generation_info | message.response_metadata
                message = message.model_copy(update={"response_metadata": metadata})
            self._read(reader, message)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        message = getattr(response.generations[0][0], "message", None)
        if isinstance(message, AIMessage):
            self._judge(message, self._readers.pop(run_id, None))

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if reader := self._readers.pop(run_id, None):
            reader.cancel()
            self._show(reader)

    def answered(self, response: ModelResponse[Any]) -> ModelResponse[Any]:
        """LangChain runs only the calls that have no answer yet."""
        refusals: dict[str, ToolMessage] = {}
        for message in response.result:
            if isinstance(message, AIMessage):
                if message.id not in self._refusals:
                    self._judge(message, None)
                ids = {call["id"] for call in message.tool_calls}
                answers = self._refusals.pop(message.id)
                refusals |= {answer.tool_call_id: answer for answer in answers if answer.tool_call_id in ids}
        kept = [
            message for message in response.result if getattr(message, "tool_call_id", None) not in refusals
        ]
        output = response.structured_response if len(kept) == len(response.result) else None
        return ModelResponse(result=[*kept, *refusals.values()], structured_response=output)

    def _read(self, reader: Reader, message: object) -> None:
        with contextlib.suppress(Refused):  # A limit ends the turn, and refuses its calls.
            reader.push_event(message)
        self._show(reader)

    def _show(self, reader: Reader) -> None:
        pass

    def _judge(self, message: AIMessage, reader: Reader | None) -> None:
        """Puts the judged arguments in place of LangChain's guesses, before other middleware sees them."""
        if reader is None:
            self._read(reader := self._new_reader(), message)
        turn = reader.finish()
        self._show(reader)
        guesses: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
        unmatched = list(turn.calls)
        ids = {guess["id"] for guess in guesses}
        message.tool_calls, message.invalid_tool_calls = [], []
        refusals = self._refusals[message.id] = []
        for number, guess in enumerate(guesses):
            call = _take_match(unmatched, guess, ids)
            call_id = guess["id"] or (call.id if call else f"unread_{number}")
            name = guess["name"] or "unnamed"
            judged = {"type": "tool_call", "id": call_id, "name": name, "args": _arguments(call)}
            message.tool_calls.append({key: guess[key] for key in guess if key != "error"} | judged)  # type: ignore[arg-type]
            if call is None or call.status != "ready":
                text = "\n".join(map(str, [_REFUSED, *(call.issues if call else turn.issues)]))
                refusals.append(ToolMessage(text, tool_call_id=call_id, name=name, status="error"))
        self.issues_if_all_refused = turn.issues if guesses and len(refusals) == len(guesses) else []


def _take_match(calls: list[ToolCall], guess: Any, ids: set[str | None]) -> ToolCall | None:
    """A call that came without an id has been given one."""
    for index, call in enumerate(calls):
        if call.name == (guess["name"] or "") and (
            call.id == guess["id"] if guess["id"] else call.id not in ids
        ):
            return calls.pop(index)
    return None


def _arguments(call: ToolCall | None) -> dict[str, Any]:
    """The model is shown a refused call as it wrote it, if that was an object at all."""
    if call and call.arguments is not None:
        return call.arguments
    with contextlib.suppress(ParseError):
        parser = Parser()
        parser.push(call.text if call else "")
        if isinstance(written := parser.finish(), dict):
            return written
    return {}


class _StateWriter(_Listener):
    def _show(self, reader: Reader) -> None:
        for state in reader._core.new_states():
            # The stream is read later, and perhaps sent as JSON, so it needs plain values that stay as they are.
            copies = {
                key: reader._followers.read(key, Any, reader._core.progress(key), sys.maxsize)
                for key in state
            }
            self._runtime.stream_writer({"predicted_state": copies})

    # A model streams if one of its callbacks has these two.
    def tap_output_iter(self, run_id: UUID, output: T) -> T:
        return output

    def tap_output_aiter(self, run_id: UUID, output: T) -> T:
        return output
