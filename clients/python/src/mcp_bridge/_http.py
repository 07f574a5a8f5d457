"""Requests to one bridge, and when to repeat them."""

import json
import random
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from typing import Any
from urllib.parse import quote

import httpx

from ._errors import BridgeError, NetworkError, ServerError, UnavailableError, error_from
from ._io import IO, Undo
from ._models import AsyncToken, Json
from ._tokens import TokenSource

DEFAULT_URL = "http://127.0.0.1:7557"
# A wait ends after 30 s and a stream speaks every 15 s, so a longer silence is a dead connection.
SILENCE = 90.0
# A longer Retry-After is the caller's to wait for.
MAX_RETRY_AFTER = 60.0


def client_options(options: Mapping[str, Any]) -> Json:
    # Each running call holds a connection, so a bounded pool would keep back answers and cancellations.
    return {"limits": httpx.Limits(max_connections=None, max_keepalive_connections=20), **options}


def segment(name: str) -> str:
    """Keep a name within one segment of a path."""
    if not name.strip("."):
        raise ValueError(f"{name!r} is not a name or an id")
    return quote(name, safe="")


class Http:
    def __init__(
        self,
        io: IO,
        client: httpx.Client | httpx.AsyncClient,
        url: str,
        token: AsyncToken,
        connection_id: str | None,
        retries: int,
        max_outage: float,
    ) -> None:
        if httpx.URL(url).scheme not in ("http", "https"):
            raise ValueError(f"the bridge's URL must begin with http:// or https://, as in {DEFAULT_URL}")
        self.io, self.client, self.tokens, self.retries = io, client, TokenSource(token), retries
        self.url, self.max_outage = url.rstrip("/"), max_outage
        self.connection_id = connection_id or uuid.uuid4().hex

    def absolute(self, url: str) -> str:
        """The bridge gives paths from its own root, as it does not know a proxy's prefix."""
        return self.url + url if url.startswith("/") else url

    async def open(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str] | None = None
    ) -> httpx.Response:
        response = await self.send(method, path, body, headers)
        if response.status_code != httpx.codes.UNAUTHORIZED or not self.tokens.discard():
            return response
        await self.io.close(response)
        return await self.send(method, path, body, headers)

    async def send(self, method: str, path: str, body: object, headers: Mapping[str, str] | None) -> httpx.Response:
        all_headers = {"Accept": "application/json", "X-Connection-Id": self.connection_id, **(headers or {})}
        if token := await self.tokens.get():
            all_headers["Authorization"] = f"Bearer {token.strip()}"
        content: str | bytes | None = None
        if isinstance(body, bytes):
            content = body
        elif body is not None:
            content, all_headers["Content-Type"] = json.dumps(body, allow_nan=False), "application/json"
        timeout = httpx.Timeout(SILENCE, connect=10, read=None if "Prefer" in all_headers else SILENCE)
        request = self.client.build_request(
            method, self.url + path, content=content, headers=all_headers, timeout=timeout
        )
        try:
            return await self.io.open(request)
        except httpx.RequestError as error:
            raise self.lost(error) from error

    def lost(self, cause: Exception) -> NetworkError:
        place = httpx.URL(self.url).netloc.decode()
        return NetworkError({"code": "network", "detail": f"no reply from the bridge at {place}: {cause!r}"})

    async def content(self, response: httpx.Response) -> bytes:
        try:
            return b"".join([chunk async for chunk in self.io.chunks(response)])
        except httpx.RequestError as error:
            raise self.lost(error) from error
        finally:
            await self.io.close(response)

    async def read(self, response: httpx.Response) -> Json:
        content = await self.content(response)
        document: object = {} if response.status_code == httpx.codes.NO_CONTENT else None
        with suppress(ValueError):
            document = json.loads(content)
        if isinstance(document, list) and response.is_success:
            return {"items": document}
        if isinstance(document, dict) and (response.is_success or document.get("status") == "unhealthy"):
            return document
        status = response.status_code
        if not (isinstance(document, dict) and isinstance(document.get("code"), str)):
            detail = f"the reply (HTTP {status}) is not the bridge's: check the URL and any proxy: {content[:200]!r}"
            document = {"code": "bad_reply", "detail": detail}
        problem = {**document, "status": status}
        wait = response.headers.get("Retry-After", "")
        raise ServerError(problem) if status < 400 else error_from(problem, float(wait) if wait.isdecimal() else None)

    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        undo: Undo[Json] | None = None,
    ) -> Json:
        async def once() -> Json:
            return await self.read(await self.open(method, path, body, headers))

        repeatable = method != "POST" or "Idempotency-Key" in (headers or {})
        attempts = count()
        while True:
            try:
                return await (self.io.undoable(once(), undo) if undo else once())
            except BridgeError as error:
                if not (isinstance(error, UnavailableError) or (repeatable and is_transient(error))):
                    raise
                await self.back_off(error, next(attempts))

    async def back_off(self, error: BridgeError, attempt: int) -> None:
        """Wait before another try, or raise the error if there is to be none."""
        if attempt >= self.retries or (error.retry_after or 0) > MAX_RETRY_AFTER:
            raise error
        await self.pause(error, attempt)

    async def pause(self, error: BridgeError, attempt: int) -> None:
        await self.io.sleep(max(error.retry_after or 0, 0.25 * 2 ** min(attempt, 5)) * random.uniform(1, 1.2))


class Outage:
    """Paces the tries of a wait, which has a budget of time rather than of retries."""

    def __init__(self, http: Http) -> None:
        self.http, self.failures, self.since = http, 0, 0.0

    def end(self) -> None:
        self.failures = 0

    async def endure(self, error: BridgeError) -> None:
        """Wait for the next try, or raise the error if it is lasting or the budget is spent."""
        if not self.failures:
            self.since = time.monotonic()
        if not is_transient(error) or time.monotonic() - self.since + (error.retry_after or 0) >= self.http.max_outage:
            raise error
        await self.http.pause(error, self.failures)
        self.failures += 1


def is_transient(error: BridgeError) -> bool:
    from_proxy = error.code == "bad_reply" and error.status in (502, 504)
    return from_proxy or isinstance(error, NetworkError | UnavailableError)
