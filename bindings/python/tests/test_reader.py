import asyncio
import copy
import itertools
import json

import jsofar
import jsonpatch
import pytest
from conftest import PROVIDERS, chat_call, recording, sse

WEATHER = [{"name": "weather", "parameters": {"type": "object", "properties": {"days": {"type": "integer"}}}}]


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


def test_a_stream_that_raises_is_rolled_back_first():
    async def broken():
        for event in chat_call("f", '{"a": 1}')[:-1]:
            yield event
        raise ConnectionError("https://secret@host")

    async def run():
        async for state in reader.follow(broken()):
            states.append(dict(state))

    reader, states = jsofar.Reader(), []
    with pytest.raises(ConnectionError):
        asyncio.run(run())
    assert states[-1] == {} and reader.turn.calls[0].arguments is None and "secret" not in repr(reader.turn)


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


def test_declining_and_resuming():
    frames = [
        f"id: {at}\n".encode() + sse([event]) for at, event in enumerate(chat_call("f", '{"path": "/etc"}'))
    ]
    reader = jsofar.Reader()
    reader.push(b"".join(frames[:3])[:-9])
    assert reader.resume().last_event_id == "1"
    reader.push(b"".join(frames))
    assert reader.state == {"f": {"path": "/etc"}}
    reader.decline("a", "not there")
    assert reader.state == {} and "not there" in reader.finish().tool_results({})[0]["content"]


def test_a_predictor_takes_calls_and_drives_patches_and_agui():
    predictor, patcher, agui, client = (
        jsofar.Predictor(tools=WEATHER),
        jsofar.Patcher(),
        jsofar.AgUi("t", "r"),
        {},
    )
    predictor.start(0, "weather")
    for delta in ('{"city": "Os', 'lo", "days": 3}'):
        assert predictor.push(0, delta) is None
        client = jsonpatch.apply_patch(client, patcher.update(predictor))
        assert client == predictor.state
    assert agui.update(predictor)[0] == {"type": "STATE_SNAPSHOT", "snapshot": client}
    assert predictor.finish(0).arguments == {"city": "Oslo", "days": 3}
    predictor.start("b", "weather")
    assert predictor.push("b", '{"days": "').code == "TYPE_MISMATCH"
    with pytest.raises(jsofar.Refused) as raised:
        predictor.finish("b")
    assert (raised.value.kind, predictor.state) == ("ARGUMENTS_NOT_JSON", client)


def test_bad_setups_and_limits_name_their_cause():
    with pytest.raises(jsofar.Error, match="smoke"):
        jsofar.Reader(dialect="smoke")
    with pytest.raises(jsofar.Error) as raised:
        jsofar.Tools([{"name": "f", "parameters": {"type": 3}}])
    assert raised.value.kind == "invalid_schema"
    with pytest.raises(jsofar.Refused, match="max_event_bytes"):
        jsofar.Reader(options={"max_event_bytes": 10}).push(recording("document"))
    assert [issue.path for issue in jsofar.Tools(WEATHER).check("weather", {"days": 1.5})] == ["/days"]
    assert jsofar.Schema({"type": "string"}).check("a") == []


def test_a_call_that_is_rolled_back_stays_ready_under_either_name():
    new, old = jsofar.Reader(), jsofar.Reader()
    for reader in (new, old):
        assert list(reader.follow(chat_call("f", "{}")))[-1] == {"f": {}}
    new.roll_back("a")
    with pytest.deprecated_call(match="roll_back"):
        old.reject("a")
    assert [(reader.state, reader.turn.calls[0].status) for reader in (new, old)] == [({}, "ready")] * 2
