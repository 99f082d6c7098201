"""Real frameworks and SDKs behind the guard, on mock transports."""

import asyncio
import contextlib
import json
import pickle

import agents
import anthropic
import httpx
import httpx2
import jsofar
import openai
import pydantic_ai
import pytest
import scripted
from google import genai
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

agents.set_tracing_disabled(True)
URL = "http://model.test"
PROMPT = {"model": "m", "messages": [{"role": "user", "content": "Pay."}]}


def client_of(kind, answer, requests):
    http = httpx2 if issubclass(kind, (httpx2.Client, httpx2.AsyncClient)) else httpx

    def respond(request):
        requests.append(request)
        body = answer({"stream": "stream" in request.url.path, **json.loads(request.content)})
        media = "application/json" if body[:1] == b"{" else "text/event-stream"
        return http.Response(200, stream=http.ByteStream(body), headers={"content-type": media})

    return jsofar.guard(kind(transport=http.MockTransport(respond)))


def async_openai(connect):
    return openai.AsyncOpenAI(
        api_key="none", base_url=URL, http_client=connect(openai.DefaultAsyncHttpxClient)
    )


def with_pydantic_ai(model):
    async def drain(_, events):
        async for _ in events:
            pass

    async def run(connect, pay, is_streamed):
        provider = OpenAIProvider(openai_client=async_openai(connect))
        agent = pydantic_ai.Agent(model("m", provider=provider), tools=[pay])
        await agent.run("Pay.", event_stream_handler=drain if is_streamed else None)

    return run


def with_agents_sdk(model):
    async def run(connect, pay, is_streamed):
        agent = agents.Agent(
            "payer", model=model("m", async_openai(connect)), tools=[agents.function_tool(pay)]
        )
        if not is_streamed:
            return await agents.Runner.run(agent, "Pay.")
        async for _ in agents.Runner.run_streamed(agent, "Pay.").stream_events():
            pass

    return run


async def with_openai(connect, pay, is_streamed):
    client = openai.OpenAI(api_key="none", base_url=URL, http_client=connect(openai.DefaultHttpxClient))
    request = {**PROMPT, "tools": [{"type": "function", "function": {"name": "pay"}}]}
    if not is_streamed:
        [call] = client.chat.completions.create(**request).choices[0].message.tool_calls
        return pay(**json.loads(call.function.arguments))
    with client.chat.completions.stream(**request) as stream:
        for event in stream:
            if event.type == "tool_calls.function.arguments.done":
                pay(**json.loads(event.arguments))


async def with_anthropic(connect, pay, is_streamed):
    client = anthropic.Anthropic(
        api_key="none", base_url=URL, http_client=connect(anthropic.DefaultHttpxClient)
    )
    eagerly = {"stream": True, "run_tools_eagerly": True} if is_streamed else {}
    tools = [anthropic.beta_tool(pay)]
    client.beta.messages.tool_runner(**PROMPT, max_tokens=9, tools=tools, **eagerly).until_done()


async def with_google(connect, pay, is_streamed):
    options = {"base_url": URL, "httpx_async_client": connect(httpx.AsyncClient)}
    client = genai.Client(api_key="none", http_options=options)
    chat = client.aio.chats.create(model="m", config={"tools": [pay]})
    if not is_streamed:
        return await chat.send_message("Pay.")
    async for _ in await chat.send_message_stream("Pay."):
        pass


AGENTS = {
    "pydantic-ai, chat": (with_pydantic_ai(OpenAIChatModel), scripted.chat),
    "pydantic-ai, Responses": (with_pydantic_ai(OpenAIResponsesModel), scripted.responses),
    "Agents SDK, chat": (with_agents_sdk(agents.OpenAIChatCompletionsModel), scripted.chat),
    "Agents SDK, Responses": (with_agents_sdk(agents.OpenAIResponsesModel), scripted.responses),
    "OpenAI": (with_openai, scripted.chat),
    "Anthropic": (with_anthropic, scripted.anthropic),
    "Google": (with_google, scripted.gemini),
}


def has_parsed_arguments(script, is_streamed):
    return script is scripted.gemini or (script is scripted.anthropic and not is_streamed)


@pytest.mark.parametrize(
    ("name", "is_streamed", "text", "reason", "may_run"),
    [
        (name, is_streamed, text, reason, may_run)
        for name, (_, script) in AGENTS.items()
        for is_streamed in (False, True)
        for text, reason, may_run in [*scripted.ENDINGS, ("{}", "length", None)]
        # Schemas are the framework's, only a stream can be dropped, and parsed arguments are always JSON.
        if "lots" not in text
        and (reason or is_streamed)
        # Anthropic's SDK raises by itself at a malformed fragment.
        and (name, text) != ("Anthropic", "{]")
        and (text in (scripted.WHOLE, "{}") if has_parsed_arguments(script, is_streamed) else text != "{}")
    ],
)
def test_only_a_whole_call_runs_and_a_refusal_is_raised_as_it_is(name, is_streamed, text, reason, may_run):
    def pay(amount: int = 0) -> str:
        """Pays."""
        paid.append(amount)
        return "paid"

    (run, script), paid, requests = AGENTS[name], [], []
    with contextlib.nullcontext() if may_run else pytest.raises(jsofar.Refused) as raised:
        asyncio.run(run(lambda kind: client_of(kind, script(text, reason), requests), pay, is_streamed))
    assert paid == ([150] if may_run else [])
    if not may_run:
        assert len(requests) == 1
        assert pickle.loads(pickle.dumps(raised.value)).issues == raised.value.issues


def test_a_schema_is_left_to_the_framework_and_its_own_retry():
    def pay(amount: int) -> str:
        pytest.fail("the tool ran")

    (run, script), requests = AGENTS["pydantic-ai, chat"], []
    answer = script('{"amount": "lots"}', "tool_calls")
    asyncio.run(run(lambda kind: client_of(kind, answer, requests), pay, True))
    assert b"valid integer" in requests[1].content
