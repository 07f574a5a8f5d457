import json
import os
import re
import threading
from pathlib import Path

import pytest
from conftest import TOKEN, URL

import mcp_bridge as mb
from mcp_bridge._files import suggested_encoding


@pytest.fixture
def ann(connect):
    return connect(token=os.environ["TEST_ADMIN_TOKEN"]).for_user("ann")


def test_a_file_takes_the_form_that_the_bridge_would_give_it():
    for sample in json.loads(Path(os.environ["FILE_FORMS"]).read_text()):
        assert (suggested_encoding(sample["name"], sample["schema"], sample.get("tool", "")) or "") == sample["form"]


def test_a_model_reads_a_long_result_in_parts(ann):
    assert {"echo", "bridge_read_result"} <= {tool["name"] for tool in ann.list_functions("anthropic")}
    started = []
    first = ann.call_function("echo", {"text": "0123456789"}, max_length=6, on_start=started.append)
    assert (first.text[:7], [first.call_id]) == ("012345\n", started)
    name, args = re.search(r"call (\w+) with (\{.*\})", first.text).groups()
    assert ann.call_function(name, json.loads(args)) == mb.Excerpt("6789")
    assert ann.call_function("no_such_tool").is_error


def test_a_tool_calls_id_may_be_longer_than_a_key(ann):
    start = f"call_{os.urandom(8).hex()}__thought__{'Q' * 900}"
    first, repeat, other = (ann.call_function("echo", {"text": "x"}, tool_call_id=start + end) for end in "aab")
    assert (first.text, repeat.call_id) == ("x", first.call_id)
    assert other.call_id != first.call_id


def test_a_backend_waits_while_the_page_answers(bridge):
    asked, pages = [], []

    def decline(question):
        asked.append(question.kind)
        return {"action": "decline"}

    def page(call_id):
        with mb.Bridge(URL, token=TOKEN) as other, pytest.raises(mb.DeniedError):
            other.resume(call_id).result(on_input=decline)

    def open_page(call_id):
        pages.append(threading.Thread(target=page, args=[call_id]))
        pages[-1].start()

    assert "not approved" in bridge.call_function("echo", {"text": "approve"}, on_start=open_page).text
    call = bridge.start("echo", {"text": "approve"})
    open_page(call.id)
    with pytest.raises(mb.DeniedError):
        call.result(answered_elsewhere=True)
    for thread in pages:
        thread.join()
    assert asked == ["approval", "approval"]


def test_a_file_is_stored_once_and_can_go_as_a_uri(ann, tmp_path):
    file = tmp_path / "a b.txt"
    file.write_text("once")
    uris = {ann.call("echo", {"text": mb.Attachment(file, "fileUri")}).text for _ in range(2)}
    assert uris == {Path(ann.add_file(file.name, file)["path"]).as_uri()}
