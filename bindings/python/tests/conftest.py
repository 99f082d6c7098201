import base64
import json
import re
import struct
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import jsofar
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")

EXAMPLES = Path(__file__).parents[3] / "examples"
PROVIDERS = {
    each["dialect"]: each for each in json.loads((EXAMPLES / "any_provider/providers.json").read_text())
}
WEATHER = [{"name": "weather", "parameters": {"type": "object", "properties": {"days": {"type": "integer"}}}}]
# The sections of the guide to frameworks, by their headings.
GUIDE = dict(
    section.split("\n", 1)
    for section in re.split(r"(?m)^##? ", (EXAMPLES.parent / "docs/guides/frameworks.md").read_text())[1:]
)


def guide_code(heading):
    return "".join(re.findall(r"(?ms)^```python\n(.*?)^```", GUIDE[heading]))


def recording(name):
    return (EXAMPLES / f"recordings/{name}.sse").read_bytes()


def chat_call(name, arguments, finish="tool_calls", size=5):
    def chunk(delta, reason=None):
        return {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

    start = chunk({"tool_calls": [{"index": 0, "id": "a", "function": {"name": name}}]})
    pieces = [arguments[at : at + size] for at in range(0, len(arguments), size)]
    deltas = [chunk({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}) for piece in pieces]
    return [start, *deltas, chunk({}, finish)]


def read(stream, **options):
    reader = jsofar.Reader(**options)
    list(reader.follow(stream))
    return reader


def faults(tools, name, arguments):
    issues = read(chat_call(name, json.dumps(arguments)), tools=tools).turn.issues
    return [(issue.code, issue.path) for issue in issues]


def aws_frame(kind, body):
    pairs = [(b":message-type", b"event"), (b":event-type", kind.encode())]
    headers = b"".join(
        bytes([len(name)]) + name + b"\7" + struct.pack(">H", len(text)) + text for name, text in pairs
    )
    payload = json.dumps(body).encode()
    frame = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame += struct.pack(">I", zlib.crc32(frame)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


def compact(event):
    return json.dumps(event, separators=(",", ":"))


def sse(events):
    frames = (
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {compact(event)}\n\n"
        for event in events
    )
    return "".join(frames).encode()


def body_of(dialect, events):
    if dialect == "bedrock":
        return b"".join(aws_frame(*next(iter(event.items()))) for event in events)
    if dialect == "invoke":
        return b"".join(
            aws_frame("chunk", {"bytes": base64.b64encode(json.dumps(event).encode()).decode()})
            for event in events
        )
    return sse(events)


@pytest.fixture
def provider():
    """A local server that answers every request with its `body`, which may be a function of the request."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = self.rfile.read(int(self.headers["content-length"]))
            body = server.body(json.loads(request)) if callable(server.body) else server.body
            self.send_response(200)
            self.send_header("content-type", "application/json" if body[:1] == b"{" else "text/event-stream")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
