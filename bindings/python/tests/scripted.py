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
            chunks[0]["choices"][0]["delta"]["tool_calls"][0]["type"] = "function"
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
        if not request.get("stream"):
            block |= {"text": "paid"} if isinstance(last, list) else {"input": json.loads(text)}
            return json.dumps({**message, "content": [block], "stop_reason": ending, "usage": usage}).encode()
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


def responses(text, reason):
    def answer(request):
        if request["input"][-1].get("type") == "function_call_output":
            content = [{"type": "output_text", "text": "paid", "annotations": []}]
            item = {"type": "message", "id": "m", "role": "assistant", "content": content}
            start, is_clean = {**item, "content": []}, True
            delta = {"type": "response.output_text.delta", "content_index": 0, "delta": "paid"}
        else:
            item = {"type": "function_call", "id": "f", "call_id": "a", "name": "pay", "arguments": text}
            start, is_clean = {**item, "arguments": ""}, reason == "tool_calls"
            delta = {"type": "response.function_call_arguments.delta", "delta": text}
        status = "completed" if is_clean else "incomplete"
        cause = None if is_clean else {"reason": "max_output_tokens" if reason == "length" else reason}
        head = {"id": "r", "object": "response", "created_at": 1, "model": "m"}
        item["status"] = status
        response = {**head, "status": status, "incomplete_details": cause, "output": [item]}
        if not request.get("stream"):
            return json.dumps(response).encode()
        events = [
            {"type": "response.created", "response": {**head, "status": "in_progress", "output": []}},
            {"type": "response.output_item.added", "output_index": 0, "item": start},
            {**delta, "output_index": 0, "item_id": item["id"]},
            {"type": "response.output_item.done", "output_index": 0, "item": item},
            {"type": f"response.{status}", "response": response},
        ]
        return sse(
            {**event, "sequence_number": at} for at, event in enumerate(events if reason else events[:3])
        )

    return answer


def gemini(text, reason):
    def answer(request):
        if "functionResponse" in request["contents"][-1]["parts"][0]:
            part, ending = {"text": "paid"}, "STOP"
        else:
            part = {"functionCall": {"name": "pay", "args": json.loads(text)}}
            ending = {"tool_calls": "STOP", "length": "MAX_TOKENS", "content_filter": "SAFETY"}.get(reason)
        content, end = {"content": {"role": "model", "parts": [part]}}, {"finishReason": ending}
        if not request["stream"]:
            return json.dumps({"candidates": [content | end]}).encode()
        return sse({"candidates": [each]} for each in ([content, end] if ending else [content]))

    return answer
