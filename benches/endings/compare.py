"""Counts the responses with a bad ending on which each framework runs a call that must not be run.

Run it from the root of the clone, after `.ci/run tools python`, with `target/venv/bin/python`.
"""

import contextlib
import json
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jsofar
from jsofar.langchain import Gate
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI

NAMES = ["set_plan", "write_file", "search"]
Case = dict[str, Any]
Ran = list[Any]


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
        schema = {"type": "object", "properties": {}}
        return StructuredTool(
            name=name, description=name, args_schema=schema, func=lambda **given: ran.append([name, given])
        )

    ran: Ran = []
    kind = ChatAnthropic if case["dialect"] == "anthropic" else ChatOpenAI
    model = kind(model="m", base_url=url, api_key="none", streaming=True, max_retries=0)
    agent = create_agent(model, list(map(declare, NAMES)), middleware=middleware)
    # An exception runs nothing. The limit allows one response and its tools.
    with contextlib.suppress(Exception):
        agent.invoke({"messages": ["Go."]}, {"recursion_limit": 2})
    return ran


def ai_sdk(case: Case, url: str) -> Ran:
    command = ["node", "bindings/js/bench/endings.js", case["dialect"], url, *NAMES]
    return list(json.loads(subprocess.check_output(command)))


def reader(case: Case, _: str) -> Ran:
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
    ai_version = json.loads(Path("bindings/js/node_modules/ai7/package.json").read_text())["version"]
    judges: dict[str, Callable[[Case, str], Ran]] = {
        f"LangChain {version('langchain')}": partial(langchain, []),
        f"the AI SDK {ai_version}": ai_sdk,
        "LangChain with Gate": partial(langchain, [Gate()]),
        f"jsofar {version('jsofar')}, Reader": reader,
    }
    server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for name, judge in judges.items():
        let_through = []
        for case in cases:
            Provider.body = (
                with_what_sdks_demand(case["body"]) if case["dialect"] == "anthropic" else case["body"]
            )
            ran = judge(case, f"http://127.0.0.1:{server.server_port}")
            if not case["fault"] and len(ran) != len(case["may_run"]):
                sys.exit(
                    f"{name} did not run the calls of a sound response, so it cannot be compared: {case}"
                )
            if not all(any(is_near(call, allowed) for allowed in case["may_run"]) for call in ran):
                let_through.append(f"{case['fault']} ({case['dialect']})")
        bad = sum(bool(case["fault"]) for case in cases)
        print(f"{name:24} {len(let_through):2} of {bad}  {', '.join(dict.fromkeys(let_through))}")


if __name__ == "__main__":
    main()
