import copy
import json
import pickle
import subprocess
import sys

import jsofar
import pytest
from hypothesis import given
from hypothesis import strategies as st

scalars = (
    st.none()
    | st.booleans()
    | st.integers(-(10**40), 10**40)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text()
)
long_texts = st.text(min_size=1).map(lambda text: text * 90)
values = st.recursive(
    scalars | long_texts,
    lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=15,
)


def is_prefix(earlier, later):
    if type(earlier) is not type(later):
        return False
    if isinstance(earlier, dict):
        return is_prefix(list(earlier.items()), list(later.items()))
    if isinstance(earlier, list | tuple) and earlier:
        last = len(earlier) - 1
        return last < len(later) and earlier[:last] == later[:last] and is_prefix(earlier[last], later[last])
    return (
        later.startswith(earlier)
        if isinstance(earlier, str)
        else not earlier and isinstance(earlier, list) or earlier == later
    )


@given(values, st.booleans(), st.booleans(), st.integers(1, 60), st.integers(1, 4))
def test_each_value_is_a_prefix_and_the_last_is_that_of_json_loads(value, ascii_only, as_bytes, size, every):
    text = json.dumps([value], ensure_ascii=ascii_only)
    data, parser, seen = text.encode() if as_bytes else text, jsofar.Parser(), []
    for count, at in enumerate(range(0, len(data), size)):
        parser.push(data[at : at + size])
        if count % every == 0:
            seen.append(copy.deepcopy(parser.value))
    assert repr(parser.value) == repr(parser.finish()) == repr(json.loads(text))
    assert all(map(is_prefix, seen, [*seen[1:], parser.value]))


@given(st.text(alphabet='[]{}",:0123.e-truné\\ ', max_size=12))
def test_it_accepts_what_json_loads_does(text):
    parser = jsofar.Parser(duplicate_keys="last")
    try:
        parser.push(text)
        value = parser.finish()
    except jsofar.ParseError as error:
        if error.kind not in ("number_out_of_range", "lone_surrogate"):
            with pytest.raises(json.JSONDecodeError):
                json.loads(text)
    else:
        assert value == json.loads(text)


def test_a_string_that_the_caller_holds_never_changes():
    parser, held, text = jsofar.Parser(), [], "a" * 300 + "é日🎨" * 50
    parser.push('["')
    for character in text:
        parser.push(character)
        held.append(parser.value[0])
    assert held == [text[: length + 1] for length in range(len(text))]


def test_the_value_grows_in_place_and_changing_it_cannot_change_the_result():
    parser = jsofar.Parser()
    assert parser.value is None
    parser.push('{"a": ["x')
    value = parser.value
    assert parser.open_paths == ["", "/a", "/a/0"]
    parser.push("y")
    assert parser.value is value and value == {"a": ["xy"]}
    value["a"].clear()
    parser.push('z"]}')
    assert parser.value == parser.finish() == {"a": ["xyz"]}


def test_changes_come_once():
    parser = jsofar.Parser()
    parser.push('["a')
    assert parser.changes() == [("add", "", ["a"])]
    parser.push('b", 1,')
    assert parser.changes() == [
        ("append", "/0", "b"),
        ("complete", "/0", None),
        ("add", "/1", 1),
        ("complete", "/1", None),
    ]
    assert parser.changes() == []


@pytest.mark.parametrize(("encode", "offset"), [(str, 11), (str.encode, 15)])
def test_an_error_has_a_kind_a_path_and_an_offset_in_the_callers_units(encode, offset):
    parser = jsofar.Parser()
    parser.push(encode('{"é": ["'))
    for delta in ('🎨",]', "more"):
        with pytest.raises(jsofar.ParseError) as raised:
            parser.push(encode(delta))
        error = pickle.loads(pickle.dumps(raised.value))
        assert (error.kind, error.offset, error.path[:2]) == ("unexpected_byte", offset, "/é")
    assert parser.value == {"é": ["🎨"]}


def test_a_split_surrogate_pair_is_joined_and_a_lone_half_refused():
    parser = jsofar.Parser()
    for delta in ('"a\ud83c', '\udfa8"'):
        parser.push(delta)
    assert parser.finish() == "a🎨"
    for lone in ('"\udfa8"', '"\\\ud83c"'):
        with pytest.raises(jsofar.ParseError, match="surrogate"):
            jsofar.Parser().push(lone)
    parser, predictor = jsofar.Parser(), jsofar.Predictor()
    parser.push('["\ud83c')
    with pytest.raises(jsofar.ParseError) as raised:
        parser.push('\udfa8",x')
    assert raised.value.offset == 6
    predictor.start(0, "f")
    for delta in ('{"a": "\ud83c', '\udfa8"}'):
        predictor.push(0, delta)
    assert predictor.finish(0).arguments == {"a": "🎨"}


def test_misuse_raises_ordinary_exceptions():
    with pytest.raises(TypeError, match="expected str or bytes"):
        jsofar.Parser().push(None)
    with pytest.raises(jsofar.Error, match="max_dept"):
        jsofar.Parser(max_dept=1)
    with pytest.raises(jsofar.ParseError, match="max_depth"):
        jsofar.Parser(max_depth=10**9).push("[" * 1_000_000)


def test_memory_stays_flat_and_the_package_needs_no_other():
    script = """
import resource, sys, jsofar
def run(count):
    for _ in range(count):
        parser = jsofar.Parser()
        for delta in ('{"a": [1.5, "' + "x" * 300, "y", "z", '"]}'):
            parser.push(delta)
            parser.value
        parser.finish()
        try:
            parser.push("!")
        except jsofar.ParseError:
            pass
    return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
before = run(5_000)
assert run(100_000) - before < 1 << 20 and "pydantic" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
