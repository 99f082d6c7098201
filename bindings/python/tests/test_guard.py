"""The guard in a bare client. What it must hold back is tested in the core."""

import asyncio
import copy
import gzip
import json
import pickle
import zlib

import brotli
import httpx
import httpx2
import jsofar
import pytest
import zstandard
from conftest import PROVIDERS, body_of, chat_call, sse

URL = "http://model.test/v1/chat/completions"
REQUEST = {"tools": [{"type": "function", "function": {"name": "pay"}}]}
TEXT = sse([{"choices": [{"index": 0, "delta": {"content": "Hello"}}]}])
GOOD = [
    TEXT,
    *(sse([each]) for each in chat_call("pay", '{"to": "Ann", "amount": 150}')),
    b"data: [DONE]\n\n",
]
CUT = [TEXT, *(sse([each]) for each in chat_call("pay", '{"to": "Ann", "amount": 15', "length"))]
COMPRESSORS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": brotli.compress,
    "zstd": zstandard.compress,
}


class Line:
    """A guarded client and its mock server, behind one sync interface."""

    def __init__(self, http, is_async):
        self.http, self.is_async = http, is_async
        self.Client = http.AsyncClient if is_async else http.Client
        self.loop, self.states, self.sent, self.closes = asyncio.new_event_loop(), [], 0, 0

    def transport(self, chunks, status=200, headers=None):
        line = self

        class Body(self.http.SyncByteStream, self.http.AsyncByteStream):
            def __iter__(self):
                for chunk in chunks:
                    if isinstance(chunk, BaseException):
                        raise chunk
                    line.sent += 1
                    yield chunk

            async def __aiter__(self):
                for chunk in self:
                    yield chunk

            def close(self):
                line.closes += 1

            async def aclose(self):
                self.close()

        extensions = {"http_version": b"HTTP/2"}
        return self.http.MockTransport(
            lambda _: self.http.Response(status, headers=headers, stream=Body(), extensions=extensions)
        )

    def record(self, state):
        self.states.append(copy.deepcopy(state))

    def client(self, chunks, status=200, headers=None, **settings):
        client = self.Client(transport=self.transport(chunks, status, headers))
        return jsofar.guard(client, **{"on_state": self.record, **settings})

    def wait(self, result):
        return self.loop.run_until_complete(result) if self.is_async else result

    def call(self, response, method):
        return getattr(response, "a" * self.is_async + method)()

    def open(self, client, url=URL, request=REQUEST):
        return self.wait(client.send(client.build_request("POST", url, json=request), stream=True))

    def each(self, response, method="iter_bytes"):
        items = self.call(response, method)
        while (item := self.wait(anext(items, None) if self.is_async else next(items, None))) is not None:
            yield item

    def until(self, error, response, method="iter_bytes"):
        seen = []
        with pytest.raises(error) as raised:
            for item in self.each(response, method):
                seen.append(item)  # noqa: PERF402
        return seen, raised.value


@pytest.fixture(
    params=[(http, is_async) for http in (httpx, httpx2) for is_async in (False, True)],
    ids=lambda given: given[0].__name__ + "-async" * given[1],
)
def line(request):
    line = Line(*request.param)
    yield line
    line.loop.run_until_complete(line.loop.shutdown_asyncgens())
    line.loop.close()


def pieces(body, size):
    return [body[at : at + size] for at in range(0, len(body), size)]


def test_events_pass_as_they_are_asked_for_up_to_the_end_of_the_call(line):
    response = line.open(line.client(GOOD, headers={"x-request-id": "r"}))
    seen = [(chunk, line.sent) for chunk in line.each(response)]
    assert seen == [*zip(GOOD[:-3], range(1, 99), strict=False), (b"".join(GOOD[-3:]), len(GOOD))]
    assert (dict(response.headers), response.http_version) == ({"x-request-id": "r"}, "HTTP/2")
    assert response.elapsed.total_seconds() > 0 and line.closes == 1
    assert {"pay": {"to": "An"}} in line.states and line.states[-1] == {"pay": {"to": "Ann", "amount": 150}}


@pytest.mark.parametrize("dialect", PROVIDERS)
def test_every_providers_call_passes_unchanged_and_is_refused_when_garbled(line, dialect):
    body = body_of(dialect, PROVIDERS[dialect]["call"])
    assert line.wait(line.client(pieces(body, 7)).post(URL, json=REQUEST)).content == body
    broken = line.client([body[: body.index(b"Oslo")], b"\0\n\n", body[body.index(b"Oslo") :]])
    assert b"days" not in b"".join(line.until(jsofar.Refused, line.open(broken))[0])


@pytest.mark.parametrize("method", ["iter_bytes", "iter_raw", "iter_lines", "iter_text"])
def test_a_cut_call_is_refused_however_it_is_read(line, method):
    seen, refusal = line.until(jsofar.Refused, line.open(line.client([b"".join(CUT)])), method)
    assert "Hello" in str(seen) and "length" not in str(seen)
    assert "token limit" in str(refusal) and refusal.issues[0].call == "pay"
    assert line.closes == 1


@pytest.mark.parametrize("size", [3, 10_000])
@pytest.mark.parametrize("encoding", COMPRESSORS)
def test_a_compressed_body_is_judged_and_keeps_its_encoding(line, encoding, size):
    def client(events):
        body = COMPRESSORS[encoding](b"".join(events))
        return line.client(pieces(body, size), headers={"content-encoding": encoding})

    response = line.wait(client(GOOD).post(URL, json=REQUEST))
    assert (response.content, response.headers["content-encoding"]) == (b"".join(GOOD), encoding)
    assert pickle.loads(pickle.dumps(response)).content == response.content
    assert b"".join(line.each(line.open(client(GOOD)), "iter_raw")) == COMPRESSORS[encoding](b"".join(GOOD))
    assert b"".join(line.until(jsofar.Refused, line.open(client(CUT)))[0]) == b"".join(CUT[:-1])
    raw, _ = line.until(jsofar.Refused, line.open(client(CUT)), "iter_raw")
    assert len(b"".join(raw)) < len(COMPRESSORS[encoding](b"".join(CUT)))


def test_a_body_that_does_not_decompress_is_a_break(line):
    packer = zlib.compressobj()
    start = packer.compress(b"".join(CUT[:-1])) + packer.flush(zlib.Z_SYNC_FLUSH)
    client = line.client([start, b"\xff" * 9], headers={"content-encoding": "deflate"})
    assert isinstance(line.until(jsofar.Refused, line.open(client))[1].__cause__, line.http.DecodingError)


@pytest.mark.parametrize("encoding", ["identity", "gzip"])
def test_an_unstreamed_response_that_a_transport_has_read_is_judged(line, encoding):
    def post(text):
        message = {"tool_calls": [{"id": "a", "function": {"name": "pay", "arguments": text}}]}
        body = json.dumps({"choices": [{"message": message, "finish_reason": "tool_calls"}]}).encode()
        body = COMPRESSORS.get(encoding, bytes)(body)
        response = line.http.Response(200, content=body, headers={"content-encoding": encoding})
        client = jsofar.guard(line.Client(transport=line.http.MockTransport(lambda _: response)))
        return line.wait(client.post(URL, json=REQUEST))

    assert post("{}").json()["choices"]
    with pytest.raises(jsofar.Refused):
        post('{"amount": 15')


@pytest.mark.parametrize(
    ("url", "request_", "status"),
    [(URL, REQUEST, 429), (URL, REQUEST, 302), ("http://model.test/v1/audio/speech", {}, 200)],
)
def test_other_traffic_is_untouched(line, url, request_, status):
    chunks = pieces(b"".join(CUT), 50)
    assert list(line.each(line.open(line.client(chunks, status), url, request_))) == chunks
    assert line.states == []


def test_proxies_and_redirects_are_guarded_with_the_requests_tools(line):
    mounts = {"http://other.test": line.transport([b"<html>"])}
    first = line.transport([], 307, {"location": "http://other.test/own"})
    client = jsofar.guard(line.Client(transport=first, mounts=mounts, follow_redirects=True))
    client.event_hooks = {}
    line.until(jsofar.Refused, line.open(client))


def test_a_streamed_upload_is_not_read(line):
    class Transport(line.http.BaseTransport, line.http.AsyncBaseTransport):
        def handle_request(self, request):
            return line.http.Response(200, content=b"".join(CUT))

        async def handle_async_request(self, request):
            return self.handle_request(request)

    def unread(_):
        pytest.fail("the upload was read")

    upload = type("Upload", (), {"__aiter__" if line.is_async else "__iter__": unread})()
    with pytest.raises(jsofar.Refused):
        line.wait(jsofar.guard(line.Client(transport=Transport())).post(URL, content=upload))


def test_a_break_is_a_refusal_only_while_a_call_is_open(line):
    error = line.http.ReadError("reset, key sk-1")
    _, refusal = line.until(jsofar.Refused, line.open(line.client([*GOOD[:-2], error])))
    assert refusal.__cause__ is error and "sk-1" not in str(refusal) and line.states[-1] == {}
    assert line.until(type(error), line.open(line.client([TEXT, error]))) == ([TEXT], error)
    assert b"".join(line.until(type(error), line.open(line.client([*GOOD, error])))[0]) == b"".join(GOOD)
    assert line.states[-1] != {}


def test_timeouts_and_cancelling_raise_what_they_would(line):
    for error in (line.http.ReadTimeout("slow"), asyncio.CancelledError()):
        seen, _ = line.until(type(error), line.open(line.client([*GOOD[:-2], error])))
        assert seen == GOOD[:-3] and line.states[-2:] == [{"pay": {"to": "Ann", "amount": 150}}, {}]
    assert line.closes == 2


@pytest.mark.parametrize("count", [1, 5])
def test_closing_early_rolls_back_and_lets_nothing_more_pass(line, count):
    response = line.open(line.client(CUT))
    chunks = line.each(response)
    assert [next(chunks) for _ in range(count)] == CUT[:count]
    line.wait(line.call(response, "close"))
    assert line.closes == 1 and line.states[-1:] == ([{}] if count > 1 else [])
    with pytest.raises(line.http.StreamClosed):
        next(chunks)


def test_concurrent_responses_share_nothing(line):
    mounts = {"http://other.test": line.transport(CUT)}
    client = jsofar.guard(line.Client(transport=line.transport(GOOD), mounts=mounts))
    good, cut = line.each(line.open(client)), line.open(client, "http://other.test/chat")
    start = [next(good) for _ in range(4)]
    line.until(jsofar.Refused, cut)
    assert b"".join([*start, *good]) == b"".join(GOOD)


def test_guarding_twice_guards_once(line):
    mapping = {"payee": {"tool_name": "pay", "tool_argument": "to"}}
    line.wait(line.client(GOOD, mapping=mapping).post(URL, json=REQUEST))
    once, line.states, client = line.states, [], line.client(GOOD)
    assert jsofar.guard(client, mapping=mapping) is client
    line.wait(client.post(URL, json=REQUEST))
    assert line.states == once and once[-1] == {"payee": "Ann"}


def test_on_state_may_be_async_on_an_async_client(line):
    async def record(state):
        await asyncio.sleep(0)
        line.record(state)

    if line.is_async:
        line.until(jsofar.Refused, line.open(line.client(CUT, on_state=record)))
        assert line.states[-2:] == [{"pay": {"to": "Ann"}}, {}]
    else:
        with pytest.raises(TypeError, match="async client"):
            line.client(CUT, on_state=record)


def test_an_error_of_on_state_is_its_own(line):
    line.until(ZeroDivisionError, line.open(line.client(GOOD, on_state=lambda _: 1 / 0)))
    assert line.closes == 1


def test_options_count_and_bad_arguments_fail_at_once(line):
    _, refusal = line.until(jsofar.Refused, line.open(line.client(GOOD, options={"max_text_bytes": 9})))
    assert refusal.kind == "LIMIT_EXCEEDED"
    with pytest.raises(jsofar.Error):
        line.client(GOOD, mapping=3)
    with pytest.raises(TypeError, match="httpx"):
        jsofar.guard(object())
