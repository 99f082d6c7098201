"""`JSONParser`, under the module name that it has in `partialjson`."""

import codecs
from collections.abc import Callable
from typing import Any

from .._native import parse_prefix


class JSONParser:
    """Parses the start of a JSON text, afresh at each call. For a stream, `jsofar.Parser` is linear."""

    def __init__(
        self,
        strict: bool = True,
        json5_enabled: bool = False,
        on_extra_token: Callable[[str, Any, str], None] | None = None,
    ) -> None:
        if json5_enabled:
            raise NotImplementedError("jsofar does not read JSON5")
        self.strict = strict
        self.on_extra_token = on_extra_token
        self.last_parse_reminding: str | None = None

    def parse(self, s: str | bytes | bytearray) -> Any:
        """All that is certain of the text, or `{}`. Raises `json.JSONDecodeError` if no JSON starts so."""
        text = s if isinstance(s, str) else codecs.getincrementaldecoder("utf-8")().decode(s)
        value, self.last_parse_reminding = parse_prefix(text.removeprefix("\ufeff"))
        if self.last_parse_reminding and self.on_extra_token:
            self.on_extra_token(text, value, self.last_parse_reminding)
        return value
