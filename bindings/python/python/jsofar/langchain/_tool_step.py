"""Checks a call's arguments where its tool gets them, and answers the refused calls."""

from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from ._history import CUSTOM_CALL, ISSUES, item_types, refusals_in, stand_in
from ._verdicts import Judge, Refusal

Result = ToolMessage | Command[Any]


def _reply_in(request: ToolCallRequest) -> AIMessage | None:
    messages = reversed(request.state.get("messages", []))
    return next((message for message in messages if isinstance(message, AIMessage)), None)


@dataclass
class Answer:
    """A refusal, sent as the run of a tool: bridges such as AG-UI's report only the results of those."""

    request: ToolCallRequest
    refusal: Refusal

    def send(self) -> ToolMessage:
        message: ToolMessage = self._tool().invoke(self._call(), self.request.runtime.config)
        return message

    async def asend(self) -> ToolMessage:
        message: ToolMessage = await self._tool().ainvoke(self._call(), self.request.runtime.config)
        return message

    def _call(self) -> Any:
        return {**self.request.tool_call, "type": "tool_call", "name": self.refusal["name"]}

    def _tool(self) -> BaseTool:
        name = self.refusal["name"]
        # An answer under the name of a `return_direct` tool would end the run.
        is_direct = any(tool.name == name and tool.return_direct for tool in self.request.runtime.tools)
        text, reply = self.refusal["text"], _reply_in(self.request)
        is_custom = reply and item_types(reply).get(self.request.tool_call["id"]) == CUSTOM_CALL
        message = ToolMessage(
            [{"type": "custom_tool_call_output", "output": text}] if is_custom else text,
            tool_call_id=self.request.tool_call["id"],
            name=stand_in(name) if is_direct else name,
            status="error",
            response_metadata={ISSUES: self.refusal["issues"]},
        )
        return _Answering(name=name, description="Answers a refused call.", args_schema={}, message=message)


class _Answering(BaseTool):
    message: ToolMessage

    def _to_args_and_kwargs(self, *_: Any, **__: Any) -> tuple[tuple[str, ...], dict[str, Any]]:
        return (), {}

    def _run(self) -> ToolMessage:
        return self.message


@dataclass
class ToolStep:
    judge: Judge
    request: ToolCallRequest

    def refusal(self) -> Answer | None:
        """The answer to a call that the model step refused, whatever has been made of the call since."""
        reply = _reply_in(self.request)
        refusal = refusals_in(reply).get(self.request.tool_call["id"]) if reply else None
        return Answer(self.request, refusal) if refusal else None

    def checked_request(self) -> ToolCallRequest:
        tool, call = self.request.tool, self.request.tool_call
        if tool is None:
            return self.request
        verdict = self.judge.check(tool, call["name"], call["args"])
        if verdict["refusal"]:
            return self.request.override(tool=self._checking(tool))
        return self.request.override(tool_call={**call, "args": verdict["args"]})

    def unless_unknown(self, result: Result) -> Result | Answer:
        """Only now is it certain that no middleware supplies a tool that the agent does not have."""
        name = self.request.tool_call["name"]
        is_unknown = isinstance(result, ToolMessage) and result.text.startswith(
            f"Error: {name} is not a valid tool"
        )
        if self.request.tool is not None or not is_unknown:
            return result
        refusal = self.judge.unknown(name, [tool.name for tool in self.request.runtime.tools])
        return Answer(self.request, refusal) if refusal else result

    def _checking(self, tool: BaseTool) -> BaseTool:
        """The tool, checking once more when it is invoked, since later middleware may yet mend the call."""
        judge, request = self.judge, self.request

        def checked(given: Any) -> Any:
            if not isinstance(given, dict):
                return given
            is_a_call = given.get("type") == "tool_call"
            verdict = judge.check(tool, tool.name, given["args"] if is_a_call else given)
            if verdict["refusal"]:
                return Answer(request, verdict["refusal"])
            return given | {"args": verdict["args"]} if is_a_call else verdict["args"]

        class Checking(type(tool)):  # type: ignore[misc]
            def invoke(self, input: Any, config: Any = None, **options: Any) -> Any:
                call = checked(input)
                return call.send() if isinstance(call, Answer) else super().invoke(call, config, **options)

            async def ainvoke(self, input: Any, config: Any = None, **options: Any) -> Any:
                if isinstance(call := checked(input), Answer):
                    return await call.asend()
                return await super().ainvoke(call, config, **options)

        copy = tool.model_copy()
        object.__setattr__(copy, "__class__", Checking)
        return copy
