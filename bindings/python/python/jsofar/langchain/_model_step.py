"""Reads a model's chunks, since LangChain repairs the arguments when it adds them up."""

import inspect
import json
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar
from uuid import UUID

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.tools import BaseTool
from langchain_core.tracers.context import register_configure_hook
from typing_extensions import Self

from .._errors import Refused
from .._reader import Reader
from ._history import REFUSALS, refusals_in, with_verdicts
from ._verdicts import Judge, Refusal, Verdict, name_of, push, verdicts_of

T = TypeVar("T")

# A cache keeps only the repaired sum of the chunks, so the last chunk takes their verdicts along.
_VERDICTS = "jsofar_verdicts"
# Marks a message whose calls are the reader's, until it leaves the gate.
_JUDGED = "jsofar_judged"

# LangChain hands this variable's callback to each model that is called while it is set.
_listener: ContextVar["Listener | None"] = ContextVar("jsofar_listener", default=None)
register_configure_hook(_listener, inheritable=False)


def _request_being_sent() -> ModelRequest[Any] | None:
    """The request as all middleware has left it, if it is an agent that is calling the model.

    No callback tells that call from one that a middleware makes on the side, so the stack has to. Where it
    does not, the reply is still judged when it reaches the gate.
    """
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        is_the_agents = frame.f_globals.get("__name__") == "langchain.agents.factory"
        if is_the_agents and frame.f_code.co_name.startswith("_execute_model"):
            return frame.f_locals.get("request")
    return None


@dataclass
class _Run:
    reader: Reader
    request: ModelRequest[Any] | None
    """`None` for a model that is asked on the side."""
    chunks: list[BaseMessage] = field(default_factory=list)


class Listener(BaseCallbackHandler):
    """Follows the models that are called during one model step."""

    run_inline = True
    raise_error = True
    shows_state = False

    def __init__(self, judge: Judge, request: ModelRequest[Any]) -> None:
        self._judge, self._request = judge, request
        self._runs: dict[UUID, _Run] = {}
        self._side_verdicts: dict[str | None, list[Verdict]] = {}
        self._judged_calls: dict[str | None, Refusal | None] = {}
        self._borrowed: list[tuple[ChatGeneration, AIMessage]] = []

    def __enter__(self) -> Self:
        self._token = _listener.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _listener.reset(self._token)
        for generation, message in reversed(self._borrowed):
            generation.message = message

    def on_chat_model_start(self, *_: Any, run_id: UUID, **__: Any) -> None:
        sent, own = _request_being_sent(), self._request
        is_own = sent is not None and (sent.runtime is own.runtime or sent.state is own.state)
        self._runs[run_id] = _Run(self._judge.reader(), sent if is_own else None)

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, run_id: UUID, **_: Any) -> None:
        run = self._runs.get(run_id)
        if run is None or not isinstance(chunk, ChatGeneration):
            return
        message = chunk.message
        if chunk.generation_info:
            metadata = chunk.generation_info | message.response_metadata
            message = message.model_copy(update={"response_metadata": metadata})
        run.chunks.append(message)
        push(run.reader, message)
        self._show(run, flush=False)
        is_last = getattr(message, "chunk_position", None) == "last"
        if is_last and (verdicts := self._judge.read(run.chunks)):
            # LangChain joins lists, and more than one chunk may claim to be the last.
            chunk.message.response_metadata = chunk.message.response_metadata | {
                _VERDICTS: [json.dumps(verdicts)]
            }

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        run, generation = self._runs.pop(run_id, None), response.generations[0][0]
        if run is None or not isinstance(generation, ChatGeneration):
            return
        message = generation.message
        if not isinstance(message, AIMessage):
            return
        verdicts = self._finish(run, message)
        if run.request is None:
            self._side_verdicts[message.id] = verdicts
            return
        if not verdicts and any(guess["name"] for guess in message.tool_calls) and run.reader.turn.issues:
            raise Refused(run.reader.turn.issues)  # No call was read, so none can be answered.
        # Middleware between the model and the gate must see the calls that will run. A cache may hold the
        # generation, so it gets its own message back.
        self._borrowed.append((generation, message))
        generation.message = judged = self._apply(message, verdicts, run.request, run.reader)
        refusals = refusals_in(judged)
        self._judged_calls |= {call["id"]: refusals.get(call["id"]) for call in judged.tool_calls}
        self._show(run, flush=True)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if run := self._runs.pop(run_id, None):
            run.reader.cancel()
            self._show(run, flush=True)

    def judged(self, response: ModelResponse[Any]) -> ModelResponse[Any]:
        """The response as it leaves the gate. Structured output is void if its call is refused."""
        result = [self._leaving(each) if isinstance(each, AIMessage) else each for each in response.result]
        refused = {id for each in result if isinstance(each, AIMessage) for id in refusals_in(each)}
        kept = [each for each in result if getattr(each, "tool_call_id", None) not in refused]
        output = response.structured_response if len(kept) == len(result) else None
        return ModelResponse(result=kept, structured_response=output)

    def _leaving(self, message: AIMessage) -> AIMessage:
        ids = [call["id"] for call in message.tool_calls]
        # Another middleware may have built a new message from judged calls.
        if message.invalid_tool_calls or not self._judged_calls.keys() >= set(ids):
            verdicts = self._side_verdicts.get(message.id)
            if verdicts is None:
                verdicts = self._finish(_Run(self._judge.reader(), None), message)
            message = self._apply(message, verdicts, self._request, None)
        metadata = {
            key: value for key, value in message.response_metadata.items() if key not in (_VERDICTS, _JUDGED)
        }
        if refusals := {id: refusal for id in ids if (refusal := self._judged_calls.get(id))}:
            metadata[REFUSALS] = refusals_in(message) | refusals
        return message.model_copy(update={"response_metadata": metadata})

    def _finish(self, run: _Run, message: AIMessage) -> list[Verdict]:
        if run.chunks:
            return verdicts_of(run.reader.finish())
        noted = message.response_metadata.get(_VERDICTS)
        push(run.reader, message)
        turn = run.reader.finish()
        return list(json.loads(noted[-1])) if noted else verdicts_of(turn)

    def _apply(
        self, message: AIMessage, verdicts: list[Verdict], request: ModelRequest[Any], shown: Reader | None
    ) -> AIMessage:
        if _JUDGED in message.response_metadata:
            return message.model_copy()
        tools = {name_of(tool): tool for tool in request.tools}
        showing = (
            {call.id for call in shown.turn.calls if call.status == "ready"}
            if shown and self.shows_state
            else set()
        )
        for verdict in verdicts:
            tool, refusal = tools.get(verdict["name"]), verdict["refusal"]
            # The tool step never sees a front end's tool, and ends the run after a `return_direct` one.
            is_last_chance = not isinstance(tool, BaseTool) or tool.return_direct
            if tool is not None and not refusal and (is_last_chance or showing):
                checked = self._judge.check(tool, verdict["name"], verdict["args"])
                refusal = checked["refusal"]
                if is_last_chance:
                    verdict["refusal"] = refusal
                    verdict["args"] = verdict["args"] if refusal else checked["args"]
            if shown and refusal and verdict["id"] in showing:
                shown.roll_back(verdict["id"])
        judged = with_verdicts(message, verdicts)
        judged.response_metadata[_JUDGED] = True
        return judged

    def _show(self, run: _Run, *, flush: bool) -> None:
        if self.shows_state and run.request and (state := run.reader._core.paced_state(flush)):
            self._request.runtime.stream_writer({"predicted_state": json.loads(state)})


class StateWriter(Listener):
    shows_state = True

    # A model streams if one of its callbacks has these two.
    def tap_output_iter(self, run_id: UUID, output: T) -> T:
        return output

    def tap_output_aiter(self, run_id: UUID, output: T) -> T:
        return output
