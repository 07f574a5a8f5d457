"""Following a call to its end. Its document is the truth; the stream only adds the steps in between."""

from collections.abc import AsyncGenerator, Awaitable
from contextlib import aclosing, suppress
from functools import partial
from itertools import count
from typing import cast, get_args

from ._api import Api
from ._errors import BridgeError, InputRequiredError, InvalidArgumentsError, ToolError, UnavailableError, error_from
from ._events import read_stream
from ._http import Outage, is_transient
from ._io import resolved
from ._models import (
    Answer,
    Arguments,
    AsyncOnInput,
    Event,
    Json,
    Media,
    OnProgress,
    Progress,
    Question,
    QuestionKind,
    Result,
)

MAX_ANSWERS = 5
# How often, in seconds, an open question is checked.
QUESTION_POLL = 1.0
# How long the bridge may hold its first reply for a call to end. It is short, since cancelling needs that reply's id.
QUICK_CALL = 0.1


def has_ended(document: Json) -> bool:
    return document["status"] not in ("running", "input_required")


def is_open(document: Json, key: str, request: Json) -> bool:
    return bool((document["requests"] or {}).get(key) == request)


def kind_of(params: Json) -> QuestionKind | None:
    meta = params.get("_meta") or {}
    return next((kind for kind in get_args(QuestionKind) if f"mcp-bridge/{kind}" in meta), None)


class Follower:
    def __init__(self, api: Api, on_progress: OnProgress, on_input: AsyncOnInput, *, answered_elsewhere: bool) -> None:
        self.answered_elsewhere = answered_elsewhere
        self.api, self.on_progress, self.on_input = api, on_progress, on_input
        self.reported: Progress | None = None

    async def call(self, name: str, args: Arguments, key: str | None) -> Result:
        attempts = count()
        while True:
            document = await self.run(name, args, key)
            try:
                return self.outcome(document)
            except UnavailableError as error:  # The tool did not run.
                await self.api.back_off(error, next(attempts))

    async def result(self, call_id: str) -> Result:
        try:
            return self.outcome(await self.poll(await self.read(call_id)))
        except BridgeError as error:
            error.call_id = error.call_id or call_id
            raise

    async def run(self, name: str, args: Arguments, key: str | None) -> Json:
        api = self.api
        async with aclosing(read_stream(api, api.connection_id, None)) as stream:
            # A caller's key may stand for an earlier call, whose events are not on this stream.
            if self.on_progress and not key:
                with suppress(BridgeError):
                    await anext(stream)  # Opened first, it misses nothing that another reader takes.
            else:
                await stream.aclose()
            document = await api.start(name, args, key, lambda started: api.cancel(started["id"]), QUICK_CALL)
            if has_ended(document) and not (self.on_progress and document["progress"]):
                return document
            try:
                document = await self.listen(stream, document)
                await stream.aclose()
                return await self.poll(document)
            except BaseException as error:
                if isinstance(error, BridgeError):
                    error.call_id = error.call_id or document["id"]
                    if is_transient(error):  # The work is not thrown away: it can be resumed.
                        raise
                await api.io.clean_up(api.cancel(document["id"]))
                raise

    async def listen(self, stream: AsyncGenerator[Event, None], document: Json) -> Json:
        """Report each step until the call ends or asks, or the stream is lost."""
        while True:
            try:
                event = await anext(stream)
            except StopAsyncIteration:
                return document
            except BridgeError:
                break
            if event.type in ("gap", "keepalive"):
                if (latest := await self.read(document["id"]))["status"] != "running":
                    return latest
            elif isinstance(event.data, dict) and event.data.get("call_id") == document["id"]:
                if event.type == "progress":
                    await self.report(event.data)
                elif event.type in ("tool_result", "error", "input_required"):
                    break
        return await self.read(document["id"])

    async def poll(self, document: Json) -> Json:
        while True:
            await self.report(document["progress"])
            if has_ended(document):
                return document
            if document["requests"] and not self.answered_elsewhere:
                document = await self.ask(document)
            else:
                document = await self.read(document["id"], after=document["version"])

    async def report(self, step: Json | None) -> None:
        if self.on_progress and step:
            progress = Progress(step["progress"], step["current"], step["total"], step["message"])
            if progress != self.reported:
                self.reported = progress
                await resolved(self.on_progress(progress))

    async def ask(self, document: Json) -> Json:
        """Get the first open question answered, and give the document after that."""
        key, request = next(iter(document["requests"].items()))
        params = request.get("params") or {}
        message = params.get("message", "")
        if not self.on_input:
            detail = f"the tool asks {message!r}: pass on_input to answer it, or answered_elsewhere to wait"
            raise InputRequiredError(
                {"code": "input_required", "status": 424, "detail": detail, "requests": document["requests"]}
            )
        errors: list[Json] = []
        attempts = count(1)
        while True:
            kind = kind_of(params)
            server = params["_meta"][f"mcp-bridge/{kind}"].get("server") if kind in ("secrets", "sign-in") else None
            question = Question(key, message, params.get("requestedSchema"), params.get("url"), errors, kind, server)
            answer = self.on_input(question)
            if isinstance(answer, Awaitable):
                given = await self.api.io.race(answer, partial(self.until_withdrawn, document, key))
                if given is None and not is_open(document := await self.read(document["id"]), key, request):
                    return document
                answer = cast(Answer, given)
            try:
                return await self.api.answer(document["id"], {key: answer})
            except BridgeError as error:
                # It may have been withdrawn or answered elsewhere, or only the reply was lost.
                document = await self.read(document["id"])
                if not is_open(document, key, request):
                    return document
                if not isinstance(error, InvalidArgumentsError) or next(attempts) == MAX_ANSWERS:
                    raise
                errors = error.errors

    async def until_withdrawn(self, document: Json, key: str) -> None:
        request = document["requests"][key]
        while is_open(document, key, request):
            await self.api.io.sleep(QUESTION_POLL)
            document = await self.read(document["id"])

    async def read(self, call_id: str, after: int | None = None) -> Json:
        """The call's document, through any outage."""
        outage = Outage(self.api)
        while True:
            try:
                return await self.api.status(call_id, after)
            except BridgeError as error:
                await outage.endure(error)

    def outcome(self, document: Json) -> Result:
        media = [
            Media(m["index"], m["type"], m["mime_type"], self.api.absolute(m["url"]), m.get("name", ""))
            for m in document["media"]
        ]
        files = [{**file, "url": self.api.absolute(file["url"])} for file in document.get("files") or []]
        result = Result(document["result"] or {}, media, document.get("server_restarted"), files)
        if document["status"] == "completed":
            return result
        error = error_from(document["error"], document["error"].get("retry_after"))
        error.call_id = document["id"]
        error.server_restarted = result.server_restarted
        if isinstance(error, ToolError):
            error.result = result
        raise error
