import json

import pytest
from jsofar.langchain import Gate
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI, custom_tool

TEXT = 'DELETE FROM "t"}'
CALL = {"type": "custom_tool_call", "id": "ctc_1", "call_id": "c", "name": "sql", "status": "completed"}
WORDS = {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": []}


def body(request, item, status):
    response = {"id": "resp_" + item["id"], "object": "response", "created_at": 1, "model": "m"}
    response |= {"status": status, "output": [item], "tools": [], "tool_choice": "auto"}
    if not request.get("stream"):
        return json.dumps(response).encode()
    steps = [("output_item.done", {"item": item})]
    if "input" in item:
        steps[:0] = [
            ("output_item.added", {"item": item | {"input": "", "status": "in_progress"}}),
            *[("custom_tool_call_input.delta", {"delta": letter}) for letter in TEXT],
            ("custom_tool_call_input.done", {"input": TEXT}),
        ]
    place = {"output_index": 0, "item_id": item["id"]}
    events = [{"type": f"response.{kind}", **place, **fields} for kind, fields in steps]
    events.append({"type": f"response.{status}", "response": response})
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()


@pytest.mark.parametrize("version", ["v0", "responses/v1", "v1"])
@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(("status", "runs"), [("completed", [TEXT]), ("incomplete", [])])
def test_a_custom_tool_runs_only_whole_and_is_answered_in_its_form(
    provider, version, streaming, status, runs
):
    ran, requests = [], []

    @custom_tool
    def sql(statement: str) -> str:
        """Runs a statement."""
        ran.append(statement)
        return "ok"

    def answer(request):
        requests.append(request)
        if len(requests) > 1:
            return body(request, WORDS, "completed")
        return body(request, CALL | {"input": TEXT}, status)

    provider.body = answer
    options = {"use_responses_api": True, "output_version": version, "streaming": streaming}
    model = ChatOpenAI(model="m", base_url=provider.url, api_key="none", max_retries=0, **options)
    messages = create_agent(model, [sql], middleware=[Gate()]).invoke({"messages": ["Go."]})["messages"]
    assert ran == runs
    assert [call["args"] for call in messages[1].tool_calls] == [{"__arg1": TEXT if runs else ""}]
    assert [item["type"] for item in requests[1]["input"][1:]] == [
        "custom_tool_call",
        "custom_tool_call_output",
    ]
