"""How verdicts are kept in the conversation, and so in checkpoints.

A call that is refused in the model step waits for its answer under a name that no tool has. So nothing can run
it: no middleware that runs tools itself, no front end, and no agent that resumes the thread without a gate.
"""

import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage

from .._errors import Issue, issues_from
from ._verdicts import Refusal, Verdict

REFUSALS = "jsofar_refusals"
ISSUES = "jsofar_issues"
CUSTOM_CALL = "custom_tool_call"


def stand_in(name: str) -> str:
    """Providers accept this as a name, should one be sent it."""
    return re.sub(r"[^\w-]", "_", f"refused__{name}", flags=re.ASCII)[:64]


def item_types(message: AIMessage) -> dict[Any, str]:
    """The type of each item of OpenAI's Responses in a message, by its call's id."""
    blocks = [*message.content, *message.additional_kwargs.get("tool_outputs", [])]
    items = [block.get("value", block) for block in blocks if isinstance(block, dict)]
    return {item.get("call_id"): item.get("type", "") for item in items if isinstance(item, dict)}


def with_verdicts(message: AIMessage, verdicts: list[Verdict]) -> AIMessage:
    """A copy with the reader's calls in place of LangChain's guesses."""
    guesses = {guess["id"]: guess for guess in message.tool_calls}
    types = item_types(message)

    def args_of(verdict: Verdict) -> dict[str, Any]:
        is_custom = types.get(verdict["id"]) == CUSTOM_CALL
        return {"__arg1": verdict["args"].get("input", "")} if is_custom else verdict["args"]

    calls = [
        {
            **guesses.get(each["id"], {}),
            "type": "tool_call",
            "id": each["id"],
            "name": stand_in(each["name"]) if each["refusal"] else each["name"],
            "args": args_of(each),
        }
        for each in verdicts
        # LangChain runs no patch, and could not answer one.
        if types.get(each["id"]) != "apply_patch_call"
    ]
    refusals = {each["id"]: each["refusal"] for each in verdicts if each["refusal"]}
    metadata = message.response_metadata | ({REFUSALS: refusals} if refusals else {})
    return message.model_copy(
        update={"tool_calls": calls, "invalid_tool_calls": [], "response_metadata": metadata}
    )


def refusals_in(message: AIMessage) -> dict[Any, Refusal]:
    return dict(message.response_metadata.get(REFUSALS, {}))


def restore_names(messages: Sequence[AnyMessage]) -> None:
    """Gives answered calls their names back, in place: an update would reach others as a new reply."""
    answers: dict[str | None, ToolMessage] = {}
    for message in reversed(messages):
        if isinstance(message, ToolMessage):
            answers[message.tool_call_id] = message
        elif isinstance(message, AIMessage):
            names = {id: refusal["name"] for id, refusal in refusals_in(message).items() if id in answers}
            for id, name in names.items():
                answers[id].name = name
            if names:
                message.tool_calls = [
                    {**call, "name": names.get(call["id"], call["name"])} for call in message.tool_calls
                ]
            answers = {}


def refused_replies(messages: Sequence[AnyMessage]) -> list[list[Issue]]:
    """The issues of the latest replies whose calls were all refused, last first. So runs share no count."""
    replies: list[list[Issue]] = []
    refused: dict[str | None, list[dict[str, Any]]] = {}
    for message in reversed(messages):
        if isinstance(message, ToolMessage):
            if issues := message.response_metadata.get(ISSUES):
                refused[message.tool_call_id] = issues
            continue
        ids = [call["id"] for call in message.tool_calls] if isinstance(message, AIMessage) else []
        if not ids or not refused.keys() >= set(ids):
            break
        replies.append(issues_from([issue for id in ids for issue in refused[id]]))
        refused = {}
    return replies
