"""Whatever goes wrong in a model's validator refuses that call, and no other."""

from typing import Annotated

import jsofar
import pytest
from pydantic import AfterValidator, BaseModel, model_validator
from pydantic_core import ValidationError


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
    with pytest.raises(jsofar.Refused):
        predictor.finish(0, CALLS[0][1])
    assert predictor.state == {}
