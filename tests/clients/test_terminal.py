"""`jsofar predict` on a pseudo-terminal, as a terminal emulator shows it."""

import json
import os
import pty
import select
import subprocess
import termios
import unittest
from pathlib import Path

import pyte

BUILD = Path(os.environ.get("JSOFAR_BUILD", Path(__file__).parents[2] / "target/debug"))
COLUMNS, ROWS = 30, 8


class Terminal:
    def __init__(self):
        self.screen = pyte.HistoryScreen(COLUMNS, ROWS)
        self.emulator = pyte.ByteStream(self.screen)
        self.master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (ROWS, COLUMNS))
        command = [BUILD / "jsofar", "predict", "--map", "note=f:text"]
        self.child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=slave, env={"TERM": "xterm"})
        os.close(slave)

    def send(self, arguments, finish=None, **start):
        call = {"index": 0, "id": "a", "function": {**start, "arguments": arguments}}
        event = {"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": finish}]}
        self.child.stdin.write(f"data: {json.dumps(event)}\n\n".encode())
        self.child.stdin.flush()

    def rows(self):
        return "\n".join(row.rstrip() for row in self.screen.display).rstrip()

    def wait_for(self, ending):
        while not self.rows().endswith(ending):
            assert select.select([self.master], [], [], 60)[0], self.rows()
            self.emulator.feed(os.read(self.master, 65536))
        return self.rows()

    def close(self):
        self.child.stdin.close()
        return self.child.wait(60)


class Redrawing(unittest.TestCase):
    def test_each_state_takes_the_place_of_the_last(self):
        terminal = Terminal()
        terminal.send('{"text": "日本', name="f")
        self.assertEqual(terminal.wait_for("predicted"), '{\n  "note": "日本"\n}\n"note" predicted')
        terminal.send("語" * 9 + '"}', finish="tool_calls")
        self.assertEqual(terminal.close(), 0)
        wrapped = '{\n  "note": "日本' + "語" * 7 + '\n語語"\n}\n"note" committed'
        self.assertEqual(terminal.wait_for("committed"), wrapped)

    def test_a_rollback_leaves_nothing_of_a_state_taller_than_the_screen(self):
        terminal = Terminal()
        terminal.send('{"text": "' + "x" * 1000, name="f")
        self.assertEqual(len(terminal.wait_for("predicted").splitlines()), ROWS - 1)
        self.assertEqual(terminal.close(), 1)
        self.assertEqual((terminal.wait_for("{}"), len(terminal.screen.history.top)), ("{}", 0))


if __name__ == "__main__":
    unittest.main()
