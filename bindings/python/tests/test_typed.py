import copy
import datetime
import uuid
from typing import Literal

import jsofar
import pytest
from conftest import chat_call, sse
from pydantic import BaseModel, Field, field_validator


class Stat(BaseModel):
    kind: Literal["stat"]
    value: int


class Group(BaseModel):
    kind: Literal["stat_group"]
    title: str = Field(alias="Title", min_length=3)


class Board(BaseModel):
    cards: list[Stat | Group]
    note: str | None = "none"

    @field_validator("note")
    @classmethod
    def is_polite(cls, note):
        if note == "rude":
            raise ValueError("be polite")
        return note


TEXT = '{"cards": [{"kind": "stat_group", "Title": "Sales"}, {"kind": "stat", "value": 12}], "note": "hi"}'


def test_a_partial_model_grows_and_never_has_the_wrong_variant():
    parser, titles = jsofar.Parser(), []
    assert parser.value_as(Board) is None
    for character in TEXT:
        parser.push(character)
        board = parser.value_as(Board)
        titles += [card.title for card in (board.cards or [])[:1] if card.title not in titles]
    assert titles == [None, "", "S", "Sa", "Sal", "Sale", "Sales"]
    assert board == parser.finish_as(Board) == Board.model_validate_json(TEXT)


def test_models_are_tools_and_give_typed_state_and_calls():
    reader = jsofar.Reader(tools={"show": Board})
    notes = {reader.state_as("show", Board).note for _ in reader.follow(chat_call("show", TEXT, size=1))}
    assert notes == {"none", "", "h", "hi"} and reader.turn.calls[0].parsed.cards[1].value == 12


def test_a_models_own_validator_refuses_a_call_everywhere():
    rude, reader, predictor = (
        TEXT.replace("hi", "rude"),
        jsofar.Reader(tools=[Board]),
        jsofar.Predictor(tools=[Board]),
    )
    events = list(jsofar.AgUi("t", "r").follow(reader, chat_call("Board", rude)))
    assert (reader.turn.calls[0].arguments, reader.state) == (None, {})
    assert "be polite" in events[-1]["message"] and "TOOL_CALL_END" not in [event["type"] for event in events]
    predictor.start(0, "Board")
    with pytest.raises(jsofar.Refused, match="be polite"):
        predictor.finish(0, rude)
    assert predictor.state == {}


@pytest.mark.parametrize(
    ("text", "status"), [(TEXT, "ready"), (TEXT.replace("hi", "rude"), "refused"), ("{}", "refused")]
)
def test_an_answer_is_held_to_its_model(text, status):
    reader = jsofar.Reader(answer_schema=Board)
    reader.push_event({"choices": [{"delta": {"content": f"```json\n{text}\n```"}, "finish_reason": "stop"}]})
    turn = reader.finish()
    is_ready = status == "ready"
    assert (turn.answer.status, isinstance(turn.answer.parsed, Board), not turn.issues) == (
        status,
        is_ready,
        is_ready,
    )
    assert ("answer" in reader.state) == is_ready


def test_a_partial_model_survives_its_closing_brace():
    class Strict(BaseModel, strict=True):
        day: datetime.date
        body: str = Field(max_length=2)
        weight: float = float("inf")

    for body in ("ab", "too long"):
        parser = jsofar.Parser()
        parser.push(f'{{"day": "2026-01-02", "body": "{body}"}}')
        assert (parser.value_as(Strict).day, parser.value_as(Strict).body) == (
            datetime.date(2026, 1, 2),
            body,
        )
    assert jsofar.Tools([Strict]).names == ["Strict"]


def test_an_interrupted_validator_has_not_passed_a_call():
    class Slow(BaseModel):
        def model_post_init(self, _):
            raise KeyboardInterrupt

    reader = jsofar.Reader(tools=[Slow])
    with pytest.raises(KeyboardInterrupt):
        list(reader.follow(chat_call("Slow", "{}")))
    assert copy.deepcopy(reader.turn).calls[0].status == "refused"


def test_a_result_may_be_any_ordinary_value():
    reader = jsofar.Reader()
    list(reader.follow(sse(chat_call("f", "{}"))))
    for result, text in [
        ({"é": uuid.UUID(int=0)}, '{"é":"0000'),
        ("a\udcff", "a\ufffd"),
        (TimeoutError(), "TimeoutError"),
    ]:
        assert text in reader.turn.tool_results({"a": result})[0]["content"]
