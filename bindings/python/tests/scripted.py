"""A model that calls `pay` once, with a given text and ending, and then says what it was told."""

import json

from conftest import chat_call, sse

WHOLE, CUT = '{"amount": 150}', '{"amount": 15'
# The text, the finish reason in OpenAI's words, and whether the call may run.
ENDINGS = [
    (WHOLE, "tool_calls", True),
    (CUT, "length", False),
    (CUT, "tool_calls", False),
    ("", "length", False),
    (WHOLE, "content_filter", False),
    (WHOLE, None, False),
    ("{]", "tool_calls", False),
    ('{"amount": "lots"}', "tool_calls", False),
]
HEAD = {"id": "c", "created": 1, "model": "m"}


def chat(text, reason, name="pay"):
    def answer(request):
        last = request["messages"][-1]
        if last["role"] == "tool":
            message, ending = {"content": last["content"]}, "stop"
            chunks = [
                {
                    "choices": [
                        {"index": 0, "delta": {"role": "assistant", **message}, "finish_reason": ending}
                    ]
                }
            ]
        else:
            call = {"id": "a", "type": "function", "function": {"name": name, "arguments": text}}
            message, ending, chunks = {"tool_calls": [call]}, reason, chat_call(name, text, reason)
            chunks[0]["choices"][0]["delta"]["role"] = "assistant"
        if request.get("stream"):
            return sse({**HEAD, "object": "chat.completion.chunk", **chunk} for chunk in chunks)
        choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": ending}
        return json.dumps({**HEAD, "object": "chat.completion", "choices": [choice]}).encode()

    return answer


def anthropic(text, reason):
    def answer(request):
        last = request["messages"][-1]["content"]
        if isinstance(last, list):
            block, ending = {"type": "text", "text": ""}, "end_turn"
            deltas = [{"type": "text_delta", "text": last[0]["content"]}]
        else:
            block = {"type": "tool_use", "id": "a", "name": "pay", "input": {}}
            ending = {"tool_calls": "tool_use", "length": "max_tokens", "content_filter": "refusal"}.get(
                reason
            )
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in (text[:5], text[5:])]
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"m{len(request['messages'])}", "type": "message", "role": "assistant", "model": "m"}
        events = [
            {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": ending}, "usage": usage},
            {"type": "message_stop"},
        ]
        return sse(events if ending else events[:-2])

    return answer
