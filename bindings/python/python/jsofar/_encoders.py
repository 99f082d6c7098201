"""What a UI in another process is sent."""

import json
import logging
from collections.abc import Sequence
from typing import Any

from . import _native
from ._following import Following, Stream
from ._predictor import Predictor
from ._reader import Reader

Json = dict[str, Any]


def _loaded(texts: list[str]) -> list[Json]:
    return [json.loads(text) for text in texts]


def to_sse(event: Json) -> str:
    """An event as a frame of server-sent events."""
    return f"data: {json.dumps(event, ensure_ascii=False, separators=(',', ':'))}\n\n"


class Patcher:
    """Keeps one client's copy of the state current with JSON Patch, at a cost that stays linear.

    Args:
        append: Sends a string's new text at once, by the extra operation `append`.
        progress: Says which paths have completed and which are open, by the extra operation `progress`.
        whole_paths: JSON Pointers into the state, with `*` for any step, to send only once they have ended.
    """

    def __init__(
        self, *, append: bool = False, progress: bool = False, whole_paths: Sequence[str] = ()
    ) -> None:
        self._core = _native.Patcher(append, progress, whole_paths)

    def snapshot(self, source: Reader | Predictor) -> Json:
        """The whole state, for a client that joins late. Patches continue from it."""
        return dict(json.loads(self._core.snapshot(source._core)))

    def update(self, source: Reader | Predictor) -> list[Json]:
        """The operations that are due; often none."""
        return _loaded(self._core.update(source._core, False))

    def flush(self, source: Reader | Predictor) -> list[Json]:
        """As `update`, with all that was held back."""
        return _loaded(self._core.update(source._core, True))


class AgUi:
    """One run of AG-UI, the event protocol of CopilotKit and other front ends.

    `used_call_ids` are those that the thread has already. The other options are those of `Patcher`.
    """

    def __init__(
        self,
        thread_id: str,
        run_id: str,
        *,
        append: bool = False,
        progress: bool = False,
        whole_paths: Sequence[str] = (),
        used_call_ids: Sequence[str] = (),
    ) -> None:
        self._core = _native.AgUi(thread_id, run_id, append, progress, whole_paths, used_call_ids)

    def follow(self, reader: Reader, stream: Stream, *, ends_run: bool = True) -> Following[Json]:
        """Reads a stream to its end, and yields its events. An exception of the stream's is logged, and
        reaches the client as an error of the run.

        With `ends_run=False`, the run stays open for tool results and more responses.
        """

        def last(error: Exception | None) -> list[Json]:
            if error:
                logging.getLogger("jsofar").error("the stream failed", exc_info=error)
            return self.finish(reader) if ends_run else self.flush(reader)

        return Following(reader, stream, lambda: self.update(reader), last)

    def update(self, source: Reader | Predictor) -> list[Json]:
        """The events that are due. For a predictor, those of the state alone."""
        return _loaded(self._core.update(source._core, False))

    def flush(self, source: Reader | Predictor) -> list[Json]:
        """As `update`, with all that was held back."""
        return _loaded(self._core.update(source._core, True))

    def tool_result(self, call_id: str, content: str) -> Json:
        """The event that answers a call which has ended."""
        return dict(json.loads(self._core.tool_result(call_id, content)))

    def finish(self, reader: Reader) -> list[Json]:
        """Finishes the reader and ends the run, with `RUN_ERROR` if its turn has issues."""
        reader.finish()
        return _loaded(self._core.finish(reader._core, None))

    def fail(self, reader: Reader, message: str) -> list[Json]:
        """Ends the run with `RUN_ERROR`, for a reason of your own."""
        reader.cancel()
        return _loaded(self._core.finish(reader._core, message))
