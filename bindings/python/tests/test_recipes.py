"""The code of the guide to frameworks."""

import asyncio
import contextlib
import re

import agents
import jsofar
import pydantic_ai
import pytest
import scripted
from conftest import EXAMPLES

GUIDE = (EXAMPLES.parent / "docs/guides/frameworks.md").read_text()
LANGCHAIN, PYDANTIC_AI, AGENTS_SDK = re.findall(r"^```python\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE)
agents.set_tracing_disabled(True)


@pytest.fixture(autouse=True)
def local_model(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")


async def run_pydantic_ai(names, is_streamed):
    async def drain(_, events):
        async for _ in events:
            pass

    await names["agent"].run("Pay.", event_stream_handler=drain if is_streamed else None)


async def run_agents_sdk(names, is_streamed):
    agent = names["guarded_agent"](names["pay"])
    if not is_streamed:
        return await agents.Runner.run(agent, "Pay.")
    async for _ in agents.Runner.run_streamed(agent, "Pay.").stream_events():
        pass


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize(("text", "reason", "may_run"), scripted.ENDINGS)
@pytest.mark.parametrize(
    ("code", "run"),
    [(PYDANTIC_AI, run_pydantic_ai), (AGENTS_SDK, run_agents_sdk)],
    ids=["pydantic-ai", "agents"],
)
def test_a_recipe_runs_only_a_ready_call(provider, code, run, text, reason, may_run, is_streamed):
    def pay(amount: int = 0) -> str:
        """Pays."""
        paid.append(amount)
        return "paid"

    if reason is None and not is_streamed:
        pytest.skip("only a stream can be dropped")
    paid, names, provider.body = [], {"pay": pay, "jsofar": jsofar}, scripted.chat(text, reason)
    exec(code, names)  # noqa: S102
    # A framework may raise for a bad ending by itself.
    with contextlib.suppress(*([] if may_run else [pydantic_ai.AgentRunError, agents.AgentsException])):
        asyncio.run(run(names, is_streamed))
    assert paid == ([150] if may_run else [])


def test_the_langchain_agent_is_told_why(provider):
    provider.body, names = scripted.chat(scripted.CUT, "length"), {}
    exec(LANGCHAIN, names)  # noqa: S102
    assert "token limit" in names["result"]["messages"][-1].text


@pytest.mark.parametrize(
    "declare", [pydantic_ai.Tool, agents.function_tool, lambda f: pydantic_ai.Tool(f).tool_def]
)
def test_a_frameworks_tool_is_a_declaration(declare):
    def pay(amount: int) -> str:
        return ""

    tools = jsofar.Tools([declare(pay)])
    assert (tools.check("pay", {"amount": 1}), tools.check("pay", {})[0].code) == ([], "MISSING_REQUIRED")
