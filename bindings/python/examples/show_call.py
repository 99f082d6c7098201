"""Shows a response's calls as they grow: `python show_call.py < response.sse`."""

import sys

import jsofar

reader = jsofar.Reader()
for state in reader.follow(sys.stdin.buffer):
    print(state)
for call in reader.turn.calls:
    print(f"run {call.name!r}" if call.arguments is not None else f"refused: {call.issues[0]}")
