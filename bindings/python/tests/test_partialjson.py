import json

import partialjson
import pytest
from jsofar.partialjson import JSONParser


@pytest.mark.parametrize(
    "text",
    [
        "",
        "12",
        '"a',
        '{"a": "wri',
        '{"a": [1, true, {"b": "\\',
        '\ufeff{"a": 1, "a": 2}',
        "[1, 2,]",
        '["é'.encode()[:-1],
    ],
)
def test_it_agrees_with_partialjson(text):
    assert JSONParser().parse(text) == partialjson.JSONParser().parse(text)


@pytest.mark.parametrize(
    ("text", "value"), [('{"a": 12', {}), ('{"a":', {}), ('{"ke', {}), ("[1, -", [1]), (" ", {})]
)
def test_it_shows_nothing_that_may_be_taken_back(text, value):
    assert JSONParser().parse(text) == value != partialjson.JSONParser().parse(text)


@pytest.mark.parametrize("width", [1, 40])
def test_the_last_of_repeated_keys_wins_at_any_depth(width):
    members = "".join(f'"k{n}": {n}, ' for n in range(width))
    text = f'[{{"in": {{{members}"k0": [true]}}}}, "aft'
    assert JSONParser().parse(text) == json.loads(text + 'er"]')[:1] + ["aft"]


def test_extra_text_is_reported_and_malformed_text_raises():
    heard = []
    assert JSONParser(on_extra_token=lambda *said: heard.append(said)).parse("[1] é") == [1]
    assert heard == [("[1] é", [1], "é")]
    with pytest.raises(json.JSONDecodeError) as raised:
        JSONParser().parse('{"é" 1}')
    assert raised.value.pos == 5


def test_a_callers_changes_reach_no_later_result():
    parser = JSONParser()
    parser.parse('{"a": [1,')["a"].append("mine")
    assert parser.parse('{"a": [1, 2,') == {"a": [1, 2]}
