"""The official OpenAI client against the gateway at the base URL that is given."""

import json
import sys

import openai

client = openai.OpenAI(base_url=sys.argv[1], api_key="none", max_retries=0)
messages = [{"role": "user", "content": "héllo there"}]

assert [model.id for model in client.models.list()] == ["fixture/echo", "fixture/plan"]

echo = client.chat.completions.create(model="fixture/echo", messages=messages)
assert echo.choices[0].message.content == "héllo there"
assert echo.usage.total_tokens > 0

whole = client.chat.completions.create(model="fixture/plan", messages=messages).choices[0]
with client.chat.completions.stream(model="fixture/plan", messages=messages) as stream:
    streamed = stream.get_final_completion().choices[0]
for choice in (whole, streamed):
    assert choice.finish_reason == "tool_calls"
    assert len(json.loads(choice.message.tool_calls[0].function.arguments)["steps"]) == 5

chunks = client.chat.completions.create(model="stand-in", messages=messages, stream=True)
assert list(chunks)[-1].choices[0].finish_reason == "tool_calls"

try:
    client.chat.completions.create(model="fixture/echo", messages="no list")
except openai.BadRequestError as error:
    assert error.code == "invalid_request"
    print("ok")
