"""What each provider's own client yields gives the same turn as the bytes that it was sent."""

import asyncio
import json
import runpy
from contextlib import contextmanager
from pathlib import Path

import anthropic
import boto3
import jsofar
import openai
import pytest
from conftest import PROVIDERS, body_of, recording
from fastapi.testclient import TestClient
from google import genai

ASK = {"model": "m", "messages": [{"role": "user", "content": "Weather?"}]}


def oai(url):
    return openai.OpenAI(base_url=url, api_key="none")


def claude(url):
    return anthropic.Anthropic(base_url=url, api_key="none")


def bedrock(url):
    return boto3.client(
        "bedrock-runtime",
        "eu-west-1",
        endpoint_url=url,
        aws_access_key_id="none",
        aws_secret_access_key="none",
    )


@contextmanager
def gemini(url):
    with genai.Client(api_key="none", http_options={"base_url": url}) as client:
        yield client.models.generate_content_stream(model="m", contents="Weather?")


@contextmanager
def interactions(url):
    with genai.Client(api_key="none", http_options={"base_url": url}) as client:
        yield client.interactions.create(model="m", input="Weather?", stream=True)


@contextmanager
def converse(url):
    yield bedrock(url).converse_stream(
        modelId="m", messages=[{"role": "user", "content": [{"text": "Weather?"}]}]
    )["stream"]


@contextmanager
def invoke(url):
    yield bedrock(url).invoke_model_with_response_stream(modelId="m", body="{}")["body"]


CLIENTS = [
    ("openai-chat", lambda url: oai(url).chat.completions.create(**ASK, stream=True)),
    ("openai-chat", lambda url: oai(url).chat.completions.stream(**ASK)),
    ("openai-responses", lambda url: oai(url).responses.create(model="m", input="Weather?", stream=True)),
    ("openai-responses", lambda url: oai(url).responses.stream(model="m", input="Weather?")),
    ("anthropic", lambda url: claude(url).messages.create(**ASK, max_tokens=9, stream=True)),
    ("anthropic", lambda url: claude(url).messages.stream(**ASK, max_tokens=9)),
    ("anthropic", invoke),
    ("gemini", gemini),
    ("gemini-interactions", interactions),
    ("bedrock", converse),
]


@pytest.mark.parametrize("is_cut", [False, True])
@pytest.mark.parametrize(("dialect", "open_stream"), CLIENTS)
def test_an_sdks_events_are_taken_as_they_are(provider, dialect, open_stream, is_cut):
    events = [event for event in PROVIDERS[dialect]["call"] if isinstance(event, dict)]
    provider.body = body_of(
        "invoke" if open_stream is invoke else dialect, events[: len(events) // 2 if is_cut else None]
    )
    by_bytes, by_events = jsofar.Reader(), jsofar.Reader()
    by_bytes.push(provider.body)
    with open_stream(provider.url) as stream:
        states = list(by_events.follow(stream))
    turn = by_events.turn
    assert turn == by_bytes.finish() and turn.history() == by_bytes.turn.history()
    assert (
        turn.issues
        if is_cut
        else turn.calls[0].arguments == states[-1]["weather"] == {"city": "Oslo", "days": 2}
    )


def test_an_async_client(provider):
    async def run():
        async with openai.AsyncOpenAI(base_url=provider.url, api_key="none") as client:
            return [
                state
                async for state in reader.follow(await client.chat.completions.create(**ASK, stream=True))
            ]

    provider.body, reader = recording("parallel"), jsofar.Reader(per_call=True)
    assert len(asyncio.run(run())[-1]) == len(reader.turn.calls) == 2


@pytest.mark.parametrize(("name", "last"), [("document", "RUN_FINISHED"), ("truncated", "RUN_ERROR")])
def test_the_fastapi_example_serves_agui(provider, monkeypatch, name, last):
    provider.body = recording(name)
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    app = runpy.run_path(str(Path(__file__).parents[1] / "examples/fastapi_agui.py"))["app"]
    body = (
        TestClient(app).post("/agui", json={"threadId": "t", "runId": "r", "messages": ASK["messages"]}).text
    )
    kinds = [json.loads(frame.removeprefix("data: "))["type"] for frame in body.strip().split("\n\n")]
    assert (kinds[0], kinds[-1]) == ("RUN_STARTED", last) and kinds.count("STATE_DELTA") > 5
