import copy
import dataclasses
import datetime
import json
from typing import Annotated, Any, Literal

import jsofar
import pytest
from conftest import chat_call
from hypothesis import given
from hypothesis import strategies as st
from jsofar import MISSING
from pydantic import AfterValidator, BaseModel, Field, RootModel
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
        assert parser.value_as(Board) == afresh.value_as(Board)
        kept.append((now, shown := written(now)))
    assert all(written(value) == then for value, then in kept)


def test_all_of_a_valid_value_is_shown():
    board = {"cls": "a", "cards": [{"text": "hi", "kind": "note"}], "meta": {"cls": "b", "tags": ["c"]}}
    parser, text = jsofar.Parser(), json.dumps(board)
    parser.push(text[:-4])
    so_far = parser.value_so_far(Board)
    assert (so_far.cards, so_far.meta["tags"], so_far.boards) == ([Note("note", "hi")], Tags(["c"]), MISSING)
    assert parser.value_as(Board).boards == {} and not so_far.boards
    parser.push(text[-4:])
    assert written(parser.value_so_far(Board)) == board
    assert parser.value_as(Board) == Board.model_validate(board)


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


@pytest.mark.parametrize("wrap", [list, lambda rows: {str(row["n"]): row for row in rows}])
@pytest.mark.parametrize("keeps_every", [1, 7])
def test_a_finished_row_is_validated_once_and_old_results_stay(wrap, keeps_every):
    class Row(BaseModel):
        n: Annotated[int, AfterValidator(lambda n: validated.append(n) or n)]

    validated, kept, reader = (
        [],
        [],
        jsofar.Reader(mapping={"rows": {"tool_name": "f", "tool_argument": "rows"}}),
    )
    rows = wrap([{"n": n} for n in range(200)])
    kind = list[Row] if wrap is list else dict[str, Row]
    for step, state in enumerate(reader.follow(chat_call("f", json.dumps({"rows": rows})))):
        shown = reader.state_as("rows", kind)
        assert len(shown) == len(state["rows"])
        if step % keeps_every == 0:
            kept.append((shown, copy.copy(shown)))
    assert validated == list(range(200)) and written(shown) == rows
    assert all(value == then for value, then in kept)


def test_a_model_is_the_only_judge():
    class User(BaseModel, populate_by_name=True):
        name: str = Field(alias="userName", pattern=r"^\w+$")

    for text, codes in [
        ('{"name": "Zoë"}', []),
        ('{"userName": 1}', ["TYPE_MISMATCH"]),
        ("{}", ["MISSING_REQUIRED"]),
    ]:
        reader = jsofar.Reader(tools=[User])
        list(reader.follow(chat_call("User", text)))
        for issues in reader.turn.issues, jsofar.Schema(User).check(json.loads(text)):
            assert [issue.code for issue in issues] == codes
