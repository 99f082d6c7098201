"""The next request, held against the request types of each provider's own SDK."""

import json
import os
import subprocess
import unittest
from collections.abc import Iterator
from pathlib import Path

import botocore.session
import cohere
import ollama
from anthropic.types import MessageParam
from botocore.validate import validate_parameters
from google.genai.interactions import StepParam
from google.genai.types import Content
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputItemParam
from pydantic import TypeAdapter, ValidationError

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("JSOFAR_BUILD", ROOT / "target/debug"))
BEDROCK = botocore.session.get_session().get_service_model("bedrock-runtime").shape_for("Message")
TYPES = {
    "openai-chat": TypeAdapter(ChatCompletionMessageParam),
    "openai-responses": TypeAdapter(ResponseInputItemParam),
    "anthropic": TypeAdapter(MessageParam),
    "gemini": TypeAdapter(Content),
    "gemini-interactions": TypeAdapter(StepParam, config={"arbitrary_types_allowed": True}),
    "ollama": TypeAdapter(ollama.Message),
    "cohere": TypeAdapter(cohere.ChatMessageV2),
}


def exhaust(value):
    """Pydantic checks an iterable only as it is read."""
    for inner in (
        value.values() if isinstance(value, dict) else value if isinstance(value, Iterator | list) else ()
    ):
        exhaust(inner)


def check(dialect, message):
    if dialect == "bedrock":
        validate_parameters(message, BEDROCK)
        return
    exhaust(TYPES[dialect].validate_python(message))


def history(*arguments, stdin=None):
    done = subprocess.run(
        [BUILD / "jsofar", "gate", "--history", *arguments], input=stdin, capture_output=True, check=False
    )
    return json.loads(done.stdout)


class NextRequest(unittest.TestCase):
    providers = json.loads((ROOT / "examples/any_provider/providers.json").read_text())

    def test_the_loop_runs_on_every_provider(self):
        runs = subprocess.run(
            [BUILD / "examples/any_provider"], capture_output=True, check=True
        ).stdout.splitlines()
        self.assertEqual(len(runs), len(self.providers))
        for run, provider in zip(map(json.loads, runs), self.providers):
            with self.subTest(run["dialect"]):
                self.assertEqual(run["answer"], "It will be sunny.")
                for message in run["request"][provider["conversation"]]:
                    check(run["dialect"], message)

    def test_a_turn_that_is_cut_anywhere_can_be_sent_back(self):
        for provider in self.providers:
            for events in (provider["call"], provider["answer"]):
                for end in range(1, len(events) + 1):
                    report = history(stdin="\n".join(map(json.dumps, events[:end])).encode())
                    for message in report["history"]:
                        with self.subTest(provider["dialect"], end=end):
                            check(report["dialect"], message)

    def test_what_is_carried_back_fits(self):
        cited = {"title": "T", "sourceContent": [{"text": "S"}], "location": {"web": {"url": "u"}}}
        deltas = [{"citation": cited}, {"text": "So"}]
        bedrock = [{"contentBlockDelta": {"contentBlockIndex": 0, "delta": delta}} for delta in deltas]
        call = {"id": "a", "function": {"name": "f", "arguments": "{}"}}
        cohere = {"content": [{"type": "text", "text": "So"}], "tool_calls": [call]}
        begun = {"type": "message", "id": "m", "role": "assistant", "status": "in_progress", "content": []}
        for events in (
            [{"messageStart": {}}, *bedrock, {"messageStop": {"stopReason": "end_turn"}}],
            [{"message": cohere, "finish_reason": "TOOL_CALL"}],
            [
                {"type": "response.output_item.added", "output_index": 0, "item": begun},
                {"type": "response.output_text.delta", "output_index": 0, "delta": "So"},
            ],
        ):
            report = history(stdin="\n".join(map(json.dumps, events)).encode())
            self.assertIn("So", json.dumps(report["history"]))
            check(report["dialect"], report["history"][0])

    def test_the_check_can_fail(self):
        with self.assertRaises(ValidationError):
            check("anthropic", {"role": "assistant", "content": [{"type": "tool_use", "id": "a"}]})


if __name__ == "__main__":
    unittest.main()
