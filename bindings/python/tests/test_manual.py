import re

import pytest
from conftest import EXAMPLES, recording

ROOT = EXAMPLES.parent
# The guide to frameworks needs a mock for each of them, and has tests of its own.
PAGES = [
    str(page.relative_to(ROOT))
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), ROOT / "bindings/python/README.md"]
    if "```python" in page.read_text() and page.name != "frameworks.md"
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
    # A page that only prints must have ended on a response that was read well.
    if "\nassert " not in (ROOT / page).read_text():
        turn = names["reader"].turn
        assert (turn.answer or turn.calls[0]).status == "ready"
