"""Event streams."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing

import httpx

from ._errors import BridgeError, ServerError
from ._http import Http, Outage, segment
from ._models import Event


class Parser:
    """Splits bytes rather than text, where U+2028 and its kin would end a line too."""

    def __init__(self) -> None:
        self.line = bytearray()
        self.after_cr = False
        self.data: list[bytes] = []
        self.id: str | None = None

    def feed(self, chunk: bytes) -> list[Event]:
        events = []
        for piece in chunk.splitlines(keepends=True):
            ends_crlf, self.after_cr = self.after_cr and piece == b"\n", piece.endswith(b"\r")
            self.line += piece.rstrip(b"\r\n")
            if ends_crlf or not piece.endswith((b"\r", b"\n")):
                continue
            name, _, value = bytes(self.line).partition(b":")
            if name == b"data":
                self.data.append(value)
            elif name == b"id":
                self.id = value.removeprefix(b" ").decode()
            elif not self.line and self.data:
                event = json.loads(b"\n".join(self.data))
                events.append(Event(event["type"], event.get("data"), event["timestamp"], self.id))
                self.data = []
            self.line.clear()
        return events


async def read_stream(http: Http, stream_id: str, last_event_id: str | None) -> AsyncGenerator[Event, None]:
    """The events of one HTTP connection, whose end is a NetworkError."""
    headers = {"Accept": "text/event-stream", **({"Last-Event-ID": last_event_id} if last_event_id else {})}
    response = await http.open("GET", f"/events/{segment(stream_id)}", headers=headers)
    try:
        if not response.headers.get("Content-Type", "").startswith("text/event-stream"):
            await http.read(response)
            raise ServerError({"code": "bad_reply", "detail": "the reply is not an event stream: check the URL"})
        parser = Parser()
        async with aclosing(http.io.chunks(response)) as chunks:
            async for chunk in chunks:
                for event in parser.feed(chunk):
                    yield event
    except httpx.RequestError as error:
        raise http.lost(error) from error
    finally:
        await http.io.close(response)
    raise http.lost(EOFError("the event stream ended"))


async def resuming(http: Http, stream_id: str | None, last_event_id: str | None) -> AsyncGenerator[Event, None]:
    outage = Outage(http)
    while True:
        try:
            async with aclosing(read_stream(http, stream_id or http.connection_id, last_event_id)) as stream:
                async for event in stream:
                    outage.end()
                    last_event_id = event.id
                    yield event
        except BridgeError as error:
            await outage.endure(error)
