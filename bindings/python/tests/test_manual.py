import re

import pytest
from conftest import EXAMPLES, recording

ROOT = EXAMPLES.parent
PAGES = [
    "README.md",
    *(f"docs/guides/{name}.md" for name in ("agent-loop", "show-a-call", "json-answer")),
    "bindings/python/README.md",
]


@pytest.mark.parametrize("page", PAGES)
def test_the_manuals_code_runs(page, provider, monkeypatch):
    provider.body = recording("document")
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    monkeypatch.chdir(ROOT)
    names = {}
    for code in re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE):
        exec(code, names)  # noqa: S102
    turn = names["reader"].turn
    assert (turn.answer or turn.calls[0]).status == "ready"
