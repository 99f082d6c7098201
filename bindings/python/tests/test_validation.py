"""A pydantic model judges its calls before they are ready. Whatever goes wrong in it refuses that call alone."""

import copy
from typing import Annotated, Literal

import jsofar
import pytest
from conftest import chat_call
from pydantic import AfterValidator, BaseModel, Field, field_validator, model_validator
from pydantic_core import ValidationError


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


def test_a_whole_text_is_held_to_its_model():
    parser = jsofar.Parser()
    parser.push(TEXT)
    assert parser.finish_as(Board) == Board.model_validate_json(TEXT)


def test_models_are_tools_and_give_typed_state_and_calls():
    reader = jsofar.Reader(tools={"show": Board})
    notes = {reader.state_so_far("show", Board).note for _ in reader.follow(chat_call("show", TEXT, size=1))}
    assert notes == {jsofar.MISSING, "", "h", "hi"} and reader.turn.calls[0].parsed.cards[1].value == 12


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
    predictor.push(0, rude)
    with pytest.raises(jsofar.Refused, match="be polite"):
        predictor.finish(0)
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


def test_an_interrupted_validator_has_not_passed_a_call():
    class Slow(BaseModel):
        def model_post_init(self, _):
            raise KeyboardInterrupt

    reader = jsofar.Reader(tools=[Slow])
    with pytest.raises(KeyboardInterrupt):
        list(reader.follow(chat_call("Slow", "{}")))
    assert copy.deepcopy(reader.turn).calls[0].status == "refused"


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
        assert [issue.code for issue in reader.turn.issues] == codes


@pytest.mark.parametrize("early_release", [False, True])
def test_nothing_shows_a_call_as_ready_while_its_model_judges_it(early_release):
    class Watched(BaseModel):
        def model_post_init(self, _):
            [call] = reader.turn.calls
            ended = [event for event in reader.events() if event.call]
            sent = [event for event in agui.flush(reader) if event["type"] == "TOOL_CALL_END"]
            seen.append((call.status, call.arguments, call.parsed, reader.status("Watched"), ended, sent))

    seen, agui = [], jsofar.AgUi("t", "r")
    reader = jsofar.Reader(tools=[Watched], early_release=early_release)
    list(reader.follow(chat_call("Watched", "{}")))
    assert seen == [("pending", None, None, "predicted", [], [])]
    assert (reader.turn.calls[0].status, reader.status("Watched")) == ("ready", "committed")


def test_a_predictor_commits_only_after_the_model():
    class Watched(BaseModel):
        def model_post_init(self, _):
            seen.append(predictor.status("Watched"))

    seen, predictor = [], jsofar.Predictor(tools=[Watched])
    predictor.start(0, "Watched")
    predictor.push(0, "{}")
    assert isinstance(predictor.finish(0).parsed, Watched)
    assert (seen, predictor.status("Watched")) == (["predicted"], "committed")


class Unprintable(ValueError):
    def __str__(self):
        raise RuntimeError


def raising(error):
    def check(_):
        raise error

    return check


async def later(_):
    raise ValueError("no")


def on_a_field(check):
    class Odd(BaseModel):
        cards: list[dict[str, Annotated[int, AfterValidator(check)]]]

    return Odd


def on_the_model(check):
    class Odd(BaseModel):
        @model_validator(mode="after")
        def is_sound(self):
            return check(self)

    return Odd


class Pay(BaseModel):
    amount: Annotated[int, AfterValidator(lambda amount: amount if amount < 9 else 1 / 0)]


CHECKS = [raising(Unprintable()), raising(ValueError("\ud83d")), raising(StopIteration()), later]
MODEL_CHECKS = [
    raising(ValidationError.from_exception_data("no faults", [])),
    lambda _: None,
    lambda _: False,
]
MODELS = [*map(on_a_field, CHECKS), *map(on_the_model, CHECKS + MODEL_CHECKS)]
CALLS = [("Odd", '{"cards": [{"a": 1}]}'), ("Pay", '{"amount": 9}'), ("Pay", '{"amount": 1}')]


@pytest.mark.parametrize("odd", MODELS)
def test_a_validators_fault_refuses_its_call_and_later_calls_are_still_judged(odd):
    reader = jsofar.Reader(tools=[odd, Pay])
    calls = [
        {"index": index, "id": str(index), "function": {"name": name, "arguments": text}}
        for index, (name, text) in enumerate(CALLS)
    ]
    reader.push_event({"choices": [{"delta": {"tool_calls": calls}, "finish_reason": "tool_calls"}]})
    assert [call.arguments for call in reader.finish().calls] == [None, None, {"amount": 1}]
    assert reader.state == {"Pay": {"amount": 1}}

    predictor = jsofar.Predictor(tools=[odd])
    predictor.start(0, "Odd")
    predictor.push(0, CALLS[0][1])
    with pytest.raises(jsofar.Refused):
        predictor.finish(0)
    assert predictor.state == {}
