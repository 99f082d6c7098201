"""A name is public only on purpose. `python tests/test_public_names.py` writes the listing anew."""

import importlib
import inspect
from pathlib import Path

LISTING = Path(__file__).with_name("public_names.txt")


def parameters(name, function):
    try:
        named = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [
        f"{name}({each.name})"
        for each in named
        if each.kind in (each.KEYWORD_ONLY, each.POSITIONAL_OR_KEYWORD)
        and each.name[0] != "_"
        and each.name != "self"
    ]


def members(name, kind):
    for base in kind.__mro__:
        if base.__module__.startswith("jsofar"):
            for member in {*vars(base), *getattr(base, "__annotations__", ())}:
                if member[0] != "_":
                    yield f"{name}.{member}"
                    yield from parameters(f"{name}.{member}", vars(base).get(member))


def public_names():
    for path in ("jsofar", "jsofar.langchain", "jsofar.partialjson"):
        module = importlib.import_module(path)
        for name in module.__all__:
            value = getattr(module, name)
            yield f"{path}.{name}"
            if inspect.isfunction(value) or inspect.isfunction(getattr(value, "__init__", None)):
                yield from parameters(f"{path}.{name}", value)
            if isinstance(value, type):
                yield from members(f"{path}.{name}", value)


def test_the_public_names_are_the_listed_ones():
    assert set(public_names()) == set(LISTING.read_text().split())


if __name__ == "__main__":
    LISTING.write_text("".join(f"{name}\n" for name in sorted(set(public_names()))))
