import time
from itertools import islice

import httpx
import pytest

import mcp_bridge as mb
from mcp_bridge._events import Parser


def cut_first_stream(at):
    """Breaks the first event stream in the middle of the event that holds `at`."""
    streams = []

    def meddle(request, forward):
        reply = forward(request)
        if not request.url.path.startswith("/events/") or streams:
            return reply
        streams.append(reply)

        def chunks():
            for chunk in reply.stream:
                before, found, _ = chunk.partition(at)
                yield before
                if found:
                    reply.close()
                    raise httpx.ReadError("cut")

        return httpx.Response(200, headers=reply.headers, content=chunks())

    return meddle


def test_events_resume_with_each_one_once(connect):
    bridge = connect(meddle=cut_first_stream(b'"current":3'))
    bridge.call("work", {"steps": 5})
    events = list(islice(bridge.events(), 8))
    assert [event.data.get("current", event.type) for event in events] == [
        *("connected", 1, 2),
        *("connected", 3, 4, 5, "tool_result"),
    ]
    assert list(islice(bridge.events(last_event_id=events[4].id), 2))[1] == events[5]


def test_a_call_outlives_its_stream(connect):
    steps = []
    bridge = connect(meddle=cut_first_stream(b'"current":3'))
    assert (
        bridge.call("work", {"steps": 5, "text": "done"}, on_progress=lambda p: steps.append(p.current)).text == "done"
    )
    assert (steps[:2], steps[-1], steps) == ([1, 2], 5, sorted(set(steps)))


def test_a_lost_reply_does_not_run_the_tool_twice(connect):
    posts = []

    def lose_first(request, forward):
        reply = forward(request)
        if request.method == "POST":
            posts.append(request)
            if len(posts) == 1:
                reply.close()
                raise httpx.ReadError("cut")
        return reply

    bridge = connect(meddle=lose_first)
    assert bridge.call("echo", {"text": "once"}).text == "once"
    assert (len(posts), len(bridge.calls())) == (2, 1)
    posts.clear()
    with pytest.raises(mb.NetworkError):
        bridge.resume("any").answer({"key": {"action": "decline"}})
    assert len(posts) == 1


def test_a_call_can_be_resumed_after_the_network_fails(connect, latch):
    def only_post(request, forward):
        if request.method == "GET":
            raise httpx.ConnectError("down")
        return forward(request)

    with pytest.raises(mb.NetworkError) as lost:
        connect(meddle=only_post, retries=0, max_outage=0.1).call("work", {"until": str(latch), "text": "kept"})
    latch.touch()
    assert connect().resume(lost.value.call_id).result().text == "kept"


def test_retry_after_is_honoured(connect):
    times = []

    def busy_once(request, forward):
        times.append(time.monotonic())
        return forward(request) if times[1:] else httpx.Response(429, headers={"Retry-After": "1"})

    assert connect(meddle=busy_once).call("echo", {"text": "hi"}).text == "hi"
    assert times[1] - times[0] >= 1
    with pytest.raises(mb.UnavailableError) as refused:
        connect(meddle=lambda *_: httpx.Response(503, headers={"Retry-After": "3600"})).servers()
    assert refused.value.retry_after == 3600


@pytest.mark.parametrize("end", ["\n", "\r", "\r\n"])
def test_events_parse_wherever_a_chunk_ends(end):
    lines = [": note", "id: 7", 'data: {"type": "log",', 'data: "data": "a\u2028b", "timestamp": "t"}', "", ""]
    stream = end.join(lines).encode()
    for at in range(len(stream)):
        parser = Parser()
        assert parser.feed(stream[:at]) + parser.feed(stream[at:]) == [mb.Event("log", "a\u2028b", "t", "7")]


def test_a_call_that_found_its_server_down_is_tried_again(connect):
    error = {"code": "server_unavailable", "status": 503}
    down = {"id": "x", "status": "failed", "progress": None, "result": None, "media": [], "error": error}
    replies = [httpx.Response(202, json=down)]
    bridge = connect(meddle=lambda request, forward: replies.pop() if replies else forward(request))
    assert bridge.call("echo", {"text": "hi"}).text == "hi"


def test_waiting_outlasts_the_retries(connect):
    refusals = []

    def down(request, forward):
        if refusals:
            raise refusals.pop()
        return forward(request)

    bridge = connect(meddle=down, retries=0)
    call = bridge.start("echo", {"text": "kept"})
    refusals += [httpx.ConnectError("down")] * 2
    assert call.result().text == "kept"
    refusals += [httpx.ConnectError("down")] * 2
    assert next(bridge.events()).type == "connected"


def adding(prefixes, **members):
    """Adds members to the JSON replies of some paths."""

    def meddle(request, forward):
        reply = forward(request)
        if not request.url.path.startswith(prefixes):
            return reply
        reply.read()
        return httpx.Response(reply.status_code, json={**reply.json(), **members})

    return meddle


@pytest.mark.parametrize("method", ["list_tools", "list_prompts", "list_resources", "list_resource_templates"])
def test_a_list_names_the_unavailable_servers(connect, method):
    down = {"server": "down", "code": "server_unavailable", "detail": "it failed to start"}
    partial = getattr(connect(meddle=adding("/", unavailable=[down])), method)()
    whole = getattr(connect(), method)()
    assert (partial.unavailable, whole.unavailable) == ([mb.UnavailableServer(**down)], [])
    assert partial == list(whole)


def test_a_result_or_an_error_names_the_server_that_has_restarted(connect):
    restarted = connect(meddle=adding(("/calls/", "/tools/"), server_restarted="f"))
    assert restarted.call("echo", {}).server_restarted == "f"
    with pytest.raises(mb.BridgeError) as failure:
        restarted.call("fail", {})
    assert failure.value.server_restarted == "f"
    assert connect().call("echo", {}).server_restarted is None
