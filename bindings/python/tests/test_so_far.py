import copy
import dataclasses
import datetime
import json
import pickle
from typing import Annotated, Any, Literal

import jsofar
import pytest
from conftest import chat_call
from hypothesis import given
from hypothesis import strategies as st
from jsofar import MISSING
from pydantic import AfterValidator, BaseModel, Field, RootModel, create_model
from typing_extensions import NotRequired, TypedDict


class Stat(BaseModel):
    kind: Literal["stat"]
    value: int = 7


@dataclasses.dataclass(frozen=True, slots=True)
class Note:
    kind: Literal["note"]
    text: Annotated[str, AfterValidator(str.upper)] = "empty"


class Meta(TypedDict):
    cls: NotRequired[str]
    tags: "Tags"


class Tags(RootModel[list[str]]):
    pass


class Board(BaseModel):
    cls: str = Field("plain", max_length=2)
    cards: list[Stat | Note] = []
    meta: Meta | None = None
    boards: dict[str, "Board"] = {}


def written(value):
    """What a typed value shows, as JSON values."""
    if isinstance(value, RootModel):
        return written(value.root)
    if isinstance(value, BaseModel):
        return written(vars(value))
    if dataclasses.is_dataclass(value):
        return written({field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
    if isinstance(value, dict):
        return {key: written(member) for key, member in value.items() if member is not MISSING}
    return list(map(written, value)) if isinstance(value, list) else value


def is_prefix(a, b):
    if isinstance(a, dict):
        return isinstance(b, dict) and all(key in b and is_prefix(a[key], b[key]) for key in a)
    if isinstance(a, list):
        return isinstance(b, list) and len(a) <= len(b) and all(map(is_prefix, a, b))
    return a is MISSING or (isinstance(b, str) and b.startswith(a) if isinstance(a, str) else a == b)


junk = st.none() | st.text("ab", max_size=3) | st.just([]) | st.just({"x": [1]})


def objects(**members):
    drawn = st.fixed_dictionaries({}, optional={key: value | value | junk for key, value in members.items()})
    return drawn.flatmap(lambda members: st.permutations(list(members.items())).map(dict))


words = st.text("ab", max_size=4)
cards = objects(kind=st.sampled_from(["stat", "note", "statue"]), value=st.integers(0, 99), text=words)
boards = st.deferred(
    lambda: objects(
        cls=words,
        cards=st.lists(cards | junk, max_size=4),
        meta=objects(cls=words, tags=st.lists(words, max_size=2)),
        boards=st.dictionaries(words, objects(cls=words, cards=st.lists(cards, max_size=2)), max_size=2),
    )
)


@given(boards, st.integers(1, 9))
def test_nothing_is_invented_or_taken_back_and_cuts_do_not_matter(board, size):
    text, parser, shown, kept = json.dumps(board), jsofar.Parser(), {}, []
    for end in range(size, len(text) + size, size):
        parser.push(text[end - size : end])
        now, afresh = parser.value_so_far(Board), jsofar.Parser()
        afresh.push(text[:end])
        assert is_prefix(shown, written(now)) and is_prefix(written(now), parser.value)
        assert now == afresh.value_so_far(Board)
        kept.append((now, shown := written(now)))
    assert all(written(value) == then for value, then in kept)


def test_all_of_a_valid_value_is_shown():
    board = {"cls": "a", "cards": [{"text": "hi", "kind": "note"}], "meta": {"cls": "b", "tags": ["c"]}}
    parser, text = jsofar.Parser(), json.dumps(board)
    parser.push(text[:-4])
    so_far = parser.value_so_far(Board)
    assert (so_far.cards, so_far.meta["tags"], so_far.boards) == ([Note("note", "hi")], Tags(["c"]), MISSING)
    parser.push(text[-4:])
    assert written(parser.value_so_far(Board)) == board


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        (list[datetime.date], '["2026-01-02", "soon", "2026', [datetime.date(2026, 1, 2), MISSING]),
        (tuple[int, str], '[1, "a', (1, "a")),
        (RootModel[str], '"a', RootModel[str]("a")),
        (list[Literal["on", "only"]], '["on", "on', ["on"]),
        (dict[str, float], '{"a": 1, "a": 2.5, "b": 3', {"a": 2.5}),
        (Any, '{"a": [1], "b": 2, "a": ["x', {"a": ["x"], "b": 2}),
    ],
)
def test_other_types(kind, text, expected):
    parser = jsofar.Parser(duplicate_keys="last")
    for character in text:
        parser.push(character)
        shown = parser.value_so_far(kind)
    assert shown == expected


def test_a_partial_model_survives_its_closing_brace():
    class Strict(BaseModel, strict=True):
        day: datetime.date
        body: str = Field(max_length=2)
        weight: float = float("inf")

    for body in ("ab", "too long"):
        parser = jsofar.Parser()
        parser.push(f'{{"day": "2026-01-02", "body": "{body}"}}')
        assert (parser.value_so_far(Strict).day, parser.value_so_far(Strict).body) == (
            datetime.date(2026, 1, 2),
            body,
        )


def test_a_finished_row_is_built_once():
    class Row(BaseModel):
        n: int

    text, reader = json.dumps({"rows": [{"n": n} for n in range(200)]}), jsofar.Reader()
    shown = [reader.state_so_far("f", dict[str, list[Row]]) for _ in reader.follow(chat_call("f", text))]
    last = shown[-1]["rows"]
    assert last == [Row(n=n) for n in range(200)]
    assert all(
        row is final for each in shown for row, final in zip(each.get("rows", [])[:-1], last, strict=False)
    )


WORDS = [f"word {n}" for n in range(1100)]
LONG = [
    (list[str], WORDS),
    (tuple[str, ...], tuple(WORDS)),
    (dict[str, str], dict(zip(WORDS, WORDS, strict=True))),
]


@pytest.mark.parametrize(("kind", "whole"), LONG)
def test_a_long_collection_stays_as_it_was_given_and_is_not_copied_while_open(kind, whole):
    parser, text, plain, given = jsofar.Parser(), json.dumps(whole), type(whole), []
    for at in range(0, len(text), 37):
        parser.push(text[at : at + 37])
        given.append((parser.value_so_far(kind), plain(parser.value)))
    assert all(shown == then and then == shown and len(shown) == len(then) for shown, then in given)
    assert all(type(shown) is plain for shown, then in given if len(then) <= 1024)
    assert not any(type(shown) is plain for shown, then in given[:-1] if len(then) > 1025)
    assert type(given[-1][0]) is plain and given[-1][0] == whole


@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
@pytest.mark.parametrize(("kind", "whole"), LONG)
def test_a_view_reads_as_the_plain_collection(kind, whole):
    holder, parser, text = (
        create_model("Holder", all=(kind, ...)),
        jsofar.Parser(),
        json.dumps({"all": whole}),
    )
    cut = text.rindex("word 1090") + 3
    parser.push(text[:cut])
    model, then = parser.value_so_far(holder), type(whole)(parser.value["all"])
    parser.push(text[cut:])
    view = model.all
    assert view != parser.value_so_far(holder).all and repr(view) == repr(then)
    for duplicate in copy.copy(view), copy.deepcopy(view), pickle.loads(pickle.dumps(view)):
        assert type(duplicate) is type(then) and duplicate == then
    assert json.loads(model.model_dump_json()) == json.loads(json.dumps(model.model_dump()))
    assert model.model_dump() == {"all": then}
    if isinstance(then, dict):
        assert (view["word 0"], view["word 1090"], view.get("word 1091")) == ("word 0", "wor", None)
    else:
        assert (view[0], view[-1], view[-3:], view[::-500]) == ("word 0", "wor", then[-3:], then[::-500])
        with pytest.raises(IndexError):
            view[len(then)]
