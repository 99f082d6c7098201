import copy
import itertools
import json

import jsofar
import pytest
from conftest import PROVIDERS, WEATHER, chat_call, read, recording


def test_a_stream_of_bytes_is_a_for_loop():
    body, reader = (
        recording("document"),
        jsofar.Reader(mapping={"poem": {"tool_name": "write_document", "tool_argument": "document"}}),
    )
    poems = [state["poem"] for state in reader.follow(body[at : at + 50] for at in range(0, len(body), 50))]
    assert len(poems) > 10 and all(later.startswith(earlier) for earlier, later in itertools.pairwise(poems))
    assert reader.turn.calls[0].arguments["document"] == poems[-1] and reader.status("poem") == "committed"


def test_a_cut_call_rolls_back_and_has_no_arguments():
    reader = jsofar.Reader(state={"kept": 10**30})
    states = [copy.deepcopy(state) for state in reader.follow(chat_call("f", '{"a": "unfini', "length"))]
    assert states[-2:] == [{"kept": 10**30, "f": {"a": "unfini"}}, {"kept": 10**30}]
    [call] = reader.finish().calls
    assert (call.arguments, call.text, call.issues[0].cause) == (None, '{"a": "unfini', "token_limit")


def test_leaving_the_loop_at_an_early_verdict_cancels():
    reader = jsofar.Reader(tools=WEATHER)
    for event in reader.follow_events(chat_call("weather", '{"days": "three or more"}')):
        if event.type == "verdict":
            break
    assert reader.turn.is_over and reader.turn.calls[0].issues[0].code == event.issue.code == "TYPE_MISMATCH"
    assert "/days" in str(event.issue)


@pytest.mark.parametrize("dialect", PROVIDERS)
def test_a_turn_and_its_results_make_the_next_request(dialect):
    reader = jsofar.Reader(tools=WEATHER, early_release=True)
    ended = [event.call for event in reader.follow_events(PROVIDERS[dialect]["call"]) if event.call]
    turn = reader.turn
    assert (turn.dialect, turn.issues, ended) == (dialect, [], turn.calls)
    messages = json.dumps(turn.history() + turn.tool_results({ended[0].id: {"sky": "sunny"}}))
    assert "Oslo" in messages and "sunny" in messages
    with pytest.raises(jsofar.Error, match="needs a result"):
        turn.tool_results({})


def test_a_broken_schema_costs_only_its_own_tool():
    with pytest.warns(UserWarning, match='tool "odd"') as warned:
        tools = jsofar.Tools({"odd": {"type": 3}, "pay": {"required": ["amount"]}})
    assert len(warned) == 1
    for name, arguments, codes in (
        ("pay", {"amount": 1}, []),
        ("pay", {"other": 1}, ["MISSING_REQUIRED"]),
        ("odd", {}, ["TOOL_BROKEN"]),
    ):
        reader = jsofar.Reader(tools=tools)
        call = {"type": "tool_use", "id": "c", "name": name, "input": arguments}
        reader.push_event(
            {"type": "message", "role": "assistant", "stop_reason": "tool_use", "content": [call]}
        )
        assert [issue.code for issue in reader.finish().issues] == codes


def test_bad_setups_and_limits_name_their_cause():
    with pytest.raises(jsofar.Error, match="smoke"):
        jsofar.Reader(dialect="smoke")
    with pytest.raises(jsofar.Error) as raised:
        jsofar.Tools([{"parameters": {"type": "object"}}])
    assert raised.value.kind == "invalid_schema"
    with pytest.raises(jsofar.Refused, match="max_event_bytes"):
        jsofar.Reader(options={"max_event_bytes": 10}).push(recording("document"))


def test_a_call_that_is_rolled_back_stays_ready():
    reader = read(chat_call("f", "{}"))
    assert reader.state == {"f": {}}
    reader.roll_back("a")
    assert (reader.state, reader.turn.calls[0].status) == ({}, "ready")


def test_a_compiled_schema_judges_any_number_of_answers():
    schema = jsofar.Schema({"type": "array"})
    replies = [{"choices": [{"delta": {"content": text}, "finish_reason": "stop"}]} for text in ("[1]", "{}")]
    assert [read([reply], answer_schema=schema).turn.answer.value for reply in replies] == [[1], None]
