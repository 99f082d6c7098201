"""The steps whose calls wait for approval, from one request to the next.

The client sends back the draft, and not the value that it covers, so a no needs the earlier run's step.
"""

import threading
from collections.abc import Hashable

from . import _native

_MOST_BYTES = 64 << 20
_BYTES_OF_AN_ENTRY = 4096


class Waiting:
    """Forgets the oldest steps when it is full, since a person may never answer."""

    def __init__(self) -> None:
        self._steps: dict[Hashable, tuple[_native.PredictState, int]] = {}
        self._bytes = 0
        self._lock = threading.RLock()

    def keep(self, key: Hashable, step: _native.PredictState, size: int) -> None:
        with self._lock:
            self.take(key)
            self._steps[key] = step, size + _BYTES_OF_AN_ENTRY
            self._bytes += size + _BYTES_OF_AN_ENTRY
            while self._bytes > _MOST_BYTES:
                self.take(next(iter(self._steps)))

    def take(self, key: Hashable) -> _native.PredictState | None:
        with self._lock:
            step, size = self._steps.pop(key, (None, 0))
            self._bytes -= size
            return step


WAITING = Waiting()
