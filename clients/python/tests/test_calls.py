import asyncio
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from conftest import TOKEN, URL, Proxy, eventually

import mcp_bridge as mb


def statuses(bridge):
    return [call["status"] for call in bridge.calls()]


def test_status_and_tools(bridge):
    assert bridge.health()["status"] == "healthy"
    assert "requests_total" in bridge.metrics()["http"]
    assert {server["name"] for server in bridge.servers()} == {"f", "old"}
    assert bridge.list_tools(q="echo")[0]["name"] == "echo"
    assert {tool["name"].split("__")[0] for tool in bridge.list_tools(server="old")} == {"old"}


def test_text_and_data(bridge):
    for text, data in [('{"é": 1}', {"é": 1}), ("plain", None), ("NaN", None)]:
        result = bridge.call("echo", {"text": text})
        assert (result.text, result.data) == (text, data)
    assert bridge.call("raw", {"result": {"content": [], "structuredContent": {}}}).data == {}


def test_a_quick_call_takes_one_request(connect):
    methods = []

    def note(request, forward):
        methods.append(request.method)
        assert "wait=" in request.headers["Prefer"]
        request.headers["Prefer"] = "respond-async, wait=50"  # So that a slow machine changes nothing.
        return forward(request)

    bridge = connect(meddle=note)
    assert bridge.call("echo", {"text": "hi"}).text == "hi"
    with pytest.raises(mb.ToolError):
        bridge.call("fail")
    assert methods == ["POST", "POST"]


def test_a_call_works_outside_the_main_thread():
    with mb.Bridge(URL, token=TOKEN) as bridge, ThreadPoolExecutor() as pool:
        results = pool.map(lambda text: bridge.call("work", {"steps": 2, "text": text}).text, "abc")
        assert list(results) == ["a", "b", "c"]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_call_works_after_a_fork():
    def call():
        with mb.Bridge(URL, token=TOKEN) as bridge:
            assert bridge.call("echo", {"text": "hi"}).text == "hi"

    call()
    child = multiprocessing.get_context("fork").Process(target=call, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_each_failure_has_its_type(connect, bridge):
    with pytest.raises(mb.ToolError) as failed:
        bridge.call("fail")
    assert (failed.value.result.text, failed.value.status) == ("it went wrong", 424)
    with pytest.raises(mb.ServerError):
        bridge.call("rpc_error", {"code": -32000})
    with pytest.raises(mb.AuthError):
        connect(token=lambda: "wrong").list_tools()
    with pytest.raises(mb.AuthError):
        next(connect(token=None).events())
    for name in ["absent", "call", "echo?x", "../tools/echo"]:
        with pytest.raises(mb.NotFoundError):
            bridge.call(name, {"tool_name": "echo"})


def test_every_step_is_reported_whole(bridge):
    steps, text = [], "a\u2028b\x85c\nd"
    bridge.call("work", {"steps": 20, "text": text}, on_progress=steps.append)
    assert steps == [mb.Progress(n / 20, n, 20, text) for n in range(1, 21)]


def test_concurrent_calls_get_their_own_steps():
    async def one(bridge, text):
        seen = []

        async def note(step):
            seen.append((step.current, step.message))

        await bridge.call("work", {"steps": 3, "text": text}, on_progress=note)
        assert seen == [(1, text), (2, text), (3, text)]

    async def main():
        async with mb.AsyncBridge(URL, token=TOKEN) as bridge:
            await asyncio.gather(*(one(bridge, str(n)) for n in range(10)))

    asyncio.run(main())


def test_a_refused_answer_is_asked_again(bridge):
    asked = []

    def answer(question):
        asked.append(question)
        return {"action": "decline" if question.errors else "perhaps"}

    result = bridge.call("old__ask", {"text": "Who?"}, on_input=answer, on_progress=lambda _: None)
    assert result.data == {"action": "decline"}
    assert [(question.message, len(question.errors)) for question in asked] == [("Who?", 0), ("Who?", 1)]


def test_an_unanswered_question_leaves_nothing_running(bridge):
    with pytest.raises(mb.InputRequiredError, match="Who"):
        bridge.call("old__ask", {"text": "Who?"})
    with pytest.raises(mb.InvalidArgumentsError):
        bridge.call("old__ask", {"text": "Who?"}, on_input=lambda _: {"action": "perhaps"})
    assert statuses(bridge) == ["cancelled", "cancelled"]


def test_another_client_picks_a_call_up(connect, latch):
    call = connect().start("work", {"steps": 1, "until": str(latch), "text": "done"})
    assert call.status()["status"] == "running"
    assert connect().resume(call.id).result(on_progress=lambda _: latch.touch()).text == "done"


def test_a_cancelled_call_says_so(bridge, latch):
    call = bridge.start("work", {"until": str(latch)})
    assert call.cancel()["status"] == "cancelled"
    with pytest.raises(mb.CallCancelledError):
        call.result()


@pytest.mark.parametrize("during", ["POST", "GET"])
def test_ctrl_c_cancels_the_call(latch, during):
    def interrupt(request, forward):
        if request.method == during and request.url.path != "/calls":
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return forward(request)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    with mb.Bridge(URL, token=TOKEN, transport=Proxy(interrupt)) as bridge:
        with pytest.raises(KeyboardInterrupt):
            bridge.call("work", {"until": str(latch)})
        eventually(lambda: statuses(bridge) == ["cancelled"])


@pytest.mark.parametrize("during", ["POST", "GET"])
def test_cancelling_the_task_cancels_the_call(latch, during):
    async def main():
        async def interrupt(request):
            if request.method == during:
                task.cancel()

        async with mb.AsyncBridge(URL, token=TOKEN, event_hooks={"request": [interrupt]}) as bridge:
            task = asyncio.create_task(bridge.call("work", {"until": str(latch)}))
            with pytest.raises(asyncio.CancelledError):
                await task
            assert [call["status"] for call in await bridge.calls()] == ["cancelled"]

    asyncio.run(main())


def test_urls_keep_a_path_prefix(connect):
    def strip(request, forward):
        assert request.url.path.startswith("/prefix/")
        request.url = request.url.copy_with(path=request.url.path.removeprefix("/prefix"))
        return forward(request)

    bridge = connect(URL + "/prefix/", strip)
    image = {"type": "image", "mimeType": "image/png", "data": "aGk="}
    [media] = bridge.call("raw", {"result": {"content": [image]}}).media
    with httpx.Client(transport=Proxy(strip)) as browser:
        assert (media.mime_type, browser.get(media.url).content) == ("image/png", b"hi")
        with browser.stream("GET", bridge.events_url()) as stream:
            assert stream.status_code == 200


def test_the_example_runs(monkeypatch):
    monkeypatch.setenv("BRIDGE_TOKEN", TOKEN)
    example = Path(__file__).parent.parent / "examples" / "call_tool.py"
    command = [sys.executable, example, URL, "work", json.dumps({"steps": 1, "text": "hi"})]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("hi\n", "1/1 hi\n")


@pytest.mark.parametrize("how", ["cancelled", "answered elsewhere"])
def test_a_withdrawn_question_cancels_its_callback(how):
    async def main():
        asked, released = asyncio.Queue(), asyncio.Event()

        async def never(question):
            asked.put_nowait(question)
            try:
                await asyncio.Future()
            finally:
                released.set()

        async with mb.AsyncBridge(URL, token=TOKEN) as bridge:
            call = await bridge.start("old__ask", {"text": "Who?"})
            waiting = asyncio.create_task(call.result(on_input=never))
            question = await asked.get()
            if how == "cancelled":
                await call.cancel()
                with pytest.raises(mb.CallCancelledError):
                    await waiting
            else:
                await call.answer({question.key: {"action": "decline"}})
                assert (await waiting).data == {"action": "decline"}
            assert released.is_set()

    asyncio.run(asyncio.wait_for(main(), 60))


def test_an_async_callback_answers():
    async def decline(_):
        await asyncio.sleep(0)
        return {"action": "decline"}

    async def main():
        async with mb.AsyncBridge(URL, token=TOKEN) as bridge:
            return await bridge.call("old__ask", {"text": "Who?"}, on_input=decline)

    assert asyncio.run(main()).data == {"action": "decline"}


def test_a_backend_mints_a_token_and_deletes_its_user(connect):
    backend = connect(token=os.environ["TEST_ADMIN_TOKEN"])
    minted = backend.mint_token("a/b", expires_in=60, claims={"team": "x"})
    user = connect(token=minted["token"])
    assert (minted["principal"], user.accounts()) == ("user:a/b", [])
    assert backend.delete_user("a/b", data=True)["found"]["accounts"] == 0
    with pytest.raises(mb.AuthError):
        user.list_tools()


def test_a_stream_goes_on_with_a_renewed_token(connect):
    types = []

    def mint():  # It blocks, since the async client calls it while the test's loop is running.
        with mb.Bridge(URL, token=os.environ["TEST_ADMIN_TOKEN"], verify=False) as backend:
            return backend.mint_token("brief", expires_in=60 if types else 2)["token"]

    user = connect(token=mint)
    for event in user.events():
        types.append(event.type)
        if event.type == "disconnect":
            user.call("echo", {"text": "meanwhile"}, on_progress=print)
        if event.type == "tool_result":
            break
    assert "disconnect" in types


def test_a_path_goes_as_its_name_or_the_caller_says(bridge, tmp_path):
    file = tmp_path / "a b.txt"
    file.write_bytes(b"hi")
    args = {"content": file, "inline": mb.Attachment(file, "dataUri"), "nested": [{"filePath": file}]}
    sent = bridge.call("request", args).data["params"]["arguments"]
    assert (sent["content"], sent["inline"]) == ("hi", "data:text/plain;base64,aGk=")
    [name] = [stored["name"] for stored in bridge.list_files() if stored["path"] == sent["nested"][0]["filePath"]]
    assert bridge.download(name) == b"hi"
    bridge.upload(f"{name}.2", b"")
    page = bridge.list_files(prefix=name, limit=1)
    [second] = bridge.list_files(prefix=name, cursor=page.next_cursor)
    assert (page[0]["name"], second["name"], "modified" in second) == (name, f"{name}.2", True)
    bridge.delete_file(name)
    with pytest.raises(mb.NotFoundError):
        bridge.download(name)
    with pytest.raises(mb.InvalidArgumentsError, match="Attachment"):
        bridge.call("request", {"what": file})


def test_resources_and_prompts(bridge):
    uri = bridge.list_resources()[0]["uri"]
    assert bridge.read_resource(uri)[0]["text"] == f"old {uri}"
    assert (
        "a tale"
        in bridge.get_prompt(bridge.list_prompts()[0]["name"], {"text": "a tale"})["messages"][0]["content"]["text"]
    )
