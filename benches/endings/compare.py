"""Counts the responses with a bad ending on which each framework runs a call that must not be run.

Run it from the root of the clone, after `.ci/run tools python`, with `target/venv/bin/python`.
Arguments choose the judges whose names hold one of them, such as `pydantic` or `JavaScript`.
"""

import asyncio
import contextlib
import json
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from typing import Any

import agents
import anthropic
import jsofar
import openai
import pydantic_ai
from jsofar.langchain import Gate
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider

NAMES = ["set_plan", "write_file", "search"]
Case = dict[str, Any]
Ran = list[Any]
# The calls that ran, under the name of each row that the case counts for.
Rows = dict[str, Ran]
Wrap = Callable[[Any], Any]
SCHEMA = {"type": "object", "properties": {}}


class Provider(BaseHTTPRequestHandler):
    body = ""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write(Provider.body.encode())

    def log_message(self, *_: Any) -> None:
        pass


def with_what_sdks_demand(body: str) -> str:
    """The kit leaves out the names of Anthropic's events, and fields that say nothing about a call."""
    usage = {"usage": {"input_tokens": 1, "output_tokens": 1}}
    frames = []
    for frame in body.split("\n\n"):
        try:
            event = json.loads(frame.removeprefix("data: "))
        except ValueError:
            frames.append(frame and f"event: content_block_delta\n{frame}")
            continue
        if event["type"] == "message_start":
            event["message"] = (
                {"id": "r1", "role": "assistant", "model": "m", "content": []} | usage | event["message"]
            )
        elif event["type"] == "message_delta":
            event = usage | event
        frames.append(f"event: {event['type']}\ndata: {json.dumps(event)}")
    return "\n\n".join(frames)


def langchain(middleware: list[Any], case: Case, url: str) -> Ran:
    def declare(name: str) -> StructuredTool:
        return StructuredTool(
            name=name, description=name, args_schema=SCHEMA, func=lambda **given: ran.append([name, given])
        )

    ran: Ran = []
    kind = ChatAnthropic if case["dialect"] == "anthropic" else ChatOpenAI
    model = kind(model="m", base_url=url, api_key="none", streaming=True, max_retries=0)
    agent = create_agent(model, list(map(declare, NAMES)), middleware=middleware)
    # An exception runs nothing. The limit allows one response and its tools.
    with contextlib.suppress(Exception):
        agent.invoke({"messages": ["Go."]}, {"recursion_limit": 2})
    return ran


def openai_client(wrap: Wrap, url: str) -> openai.AsyncOpenAI:
    http_client = wrap(openai.DefaultAsyncHttpxClient())
    return openai.AsyncOpenAI(base_url=url, api_key="none", max_retries=0, http_client=http_client)


def anthropic_client(wrap: Wrap, url: str) -> anthropic.AsyncAnthropic:
    http_client = wrap(anthropic.DefaultAsyncHttpxClient())
    return anthropic.AsyncAnthropic(base_url=url, api_key="none", max_retries=0, http_client=http_client)


async def pydantic_agent(wrap: Wrap, case: Case, url: str, ran: Ran) -> None:
    def declare(name: str) -> Any:
        return pydantic_ai.Tool.from_schema(lambda **given: ran.append([name, given]), name, name, SCHEMA)

    async def drain(_: Any, events: Any) -> None:
        async for _ in events:
            pass

    model = (
        AnthropicModel("m", provider=AnthropicProvider(anthropic_client=anthropic_client(wrap, url)))
        if case["dialect"] == "anthropic"
        else OpenAIChatModel("m", provider=OpenAIProvider(openai_client=openai_client(wrap, url)))
    )
    agent = pydantic_ai.Agent(model, tools=list(map(declare, NAMES)))
    await agent.run("Go.", event_stream_handler=drain, usage_limits=pydantic_ai.UsageLimits(request_limit=1))


async def agents_sdk(wrap: Wrap, _: Case, url: str, ran: Ran) -> None:
    def declare(name: str) -> Any:
        async def invoke(_: Any, text: str) -> None:
            # As `function_tool` does, which cannot declare a tool that takes any arguments.
            with contextlib.suppress(ValueError):
                ran.append([name, json.loads(text) if text else {}])

        return agents.FunctionTool(name, name, SCHEMA, invoke, strict_json_schema=False)

    model = agents.OpenAIChatCompletionsModel("m", openai_client(wrap, url))
    agent = agents.Agent("agent", model=model, tools=list(map(declare, NAMES)))
    config = agents.RunConfig(tracing_disabled=True)
    async for _ in agents.Runner.run_streamed(agent, "Go.", max_turns=1, run_config=config).stream_events():
        pass


async def tool_runner(wrap: Wrap, _: Case, url: str, ran: Ran) -> None:
    def declare(name: str) -> Any:
        async def invoke(**given: Any) -> str:
            ran.append([name, given])
            return "done"

        return anthropic.beta_async_tool(invoke, name=name, description=name, input_schema=SCHEMA)

    request: Any = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "Go."}]}
    messages, tools = anthropic_client(wrap, url).beta.messages, list(map(declare, NAMES))
    await messages.tool_runner(**request, tools=tools, stream=True, max_iterations=1).until_done()


def alone_and_guarded(name: str, run: Any, only: str | None, case: Case, url: str) -> Rows:
    if only not in (None, case["dialect"]):
        return {}
    rows: Rows = {name: [], f"{name}, guarded": []}
    for wrap, ran in zip((lambda client: client, jsofar.guard), rows.values(), strict=True):
        with contextlib.suppress(Exception):
            asyncio.run(run(wrap, case, url, ran))
    return rows


def javascript(case: Case, url: str) -> Rows:

    command = ["node", "bindings/js/bench/endings.js", case["dialect"], url, *NAMES]
    return dict(json.loads(subprocess.check_output(command)))


def reader(case: Case) -> Ran:
    reader = jsofar.Reader()
    reader.push(case["body"])
    return [[call.name, call.arguments] for call in reader.finish().calls if call.status == "ready"]


def is_near(a: Any, b: Any) -> bool:
    """JavaScript rounds long integers."""
    exact = partial(json.loads, parse_int=float)
    return bool(exact(json.dumps(a)) == exact(json.dumps(b)))


def main() -> None:
    command = ["cargo", "run", "--quiet", "--all-features", "--example", "bad_endings"]
    cases = [json.loads(line) for line in subprocess.check_output(command).splitlines()]
    judges: dict[str, Callable[[Case, str], Rows]] = {
        "LangChain": lambda case, url: {
            f"LangChain {version('langchain')}": langchain([], case, url),
            "LangChain with Gate": langchain([Gate()], case, url),
        },
        "JavaScript": javascript,
        "Reader": lambda case, _: {f"jsofar {version('jsofar')}, Reader": reader(case)},
    }
    for package, run, only in [
        ("pydantic-ai-slim", pydantic_agent, None),
        ("openai-agents", agents_sdk, "openai-chat"),
        ("anthropic", tool_runner, "anthropic"),
    ]:
        judges[package] = partial(alone_and_guarded, f"{package} {version(package)}", run, only)
    chosen = [judge for name, judge in judges.items() if any(word in name for word in sys.argv[1:] or [""])]
    server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for judge in chosen:
        report(judge, cases, f"http://127.0.0.1:{server.server_port}")


def report(judge: Callable[[Case, str], Rows], cases: list[Case], url: str) -> None:
    outcomes: dict[str, list[tuple[Case, Ran]]] = {}
    for case in cases:
        Provider.body = (
            with_what_sdks_demand(case["body"]) if case["dialect"] == "anthropic" else case["body"]
        )
        for name, ran in judge(case, url).items():
            if not case["fault"] and len(ran) != len(case["may_run"]):
                sys.exit(
                    f"{name} did not run the calls of a sound response, so it cannot be compared: {case}"
                )
            outcomes.setdefault(name, []).append((case, ran))
    for name, seen in outcomes.items():
        let_through = [
            f"{case['fault']} ({case['dialect']})"
            for case, ran in seen
            if not all(any(is_near(call, allowed) for allowed in case["may_run"]) for call in ran)
        ]
        bad = sum(bool(case["fault"]) for case, _ in seen)
        print(f"{name:34} {len(let_through):2} of {bad}  {', '.join(dict.fromkeys(let_through))}")


if __name__ == "__main__":
    main()
