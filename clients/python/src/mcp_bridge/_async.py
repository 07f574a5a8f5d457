"""The asyncio client."""

from collections.abc import AsyncGenerator, Mapping
from copy import copy
from pathlib import Path
from typing import Any

import httpx

from ._api import Api
from ._calls import Follower
from ._events import resuming
from ._files import FileListing
from ._functions import DEFAULT_LENGTH, FunctionCall, OnStart, list_functions
from ._http import DEFAULT_URL, client_options
from ._io import AsyncIO
from ._models import Answer, Arguments, AsyncOnInput, AsyncToken, Event, Excerpt, Json, Listing, OnProgress, Result


class AsyncBackgroundCall:
    """A call that runs on the bridge whether or not anybody waits for it."""

    def __init__(self, api: Api, call_id: str) -> None:
        self._api = api
        self.id = call_id

    async def status(self) -> Json:
        """The call's document."""
        return await self._api.status(self.id)

    async def result(
        self, *, on_progress: OnProgress = None, on_input: AsyncOnInput = None, answered_elsewhere: bool = False
    ) -> Result:
        """Wait for the outcome. Cancelling the task only stops the waiting."""
        follower = Follower(self._api, on_progress, on_input, answered_elsewhere=answered_elsewhere)
        return await follower.result(self.id)

    async def answer(self, responses: Mapping[str, Answer]) -> Json:
        """Answer open questions, by their keys in the document's `requests`."""
        return await self._api.answer(self.id, responses)

    async def cancel(self) -> Json:
        return await self._api.cancel(self.id)


class AsyncBridge:
    """A client of one bridge. Other options, such as `headers` or `verify`, go to `httpx.AsyncClient`."""

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        token: AsyncToken = None,
        connection_id: str | None = None,
        retries: int = 5,
        max_outage: float = 300,
        **httpx_options: Any,  # noqa: ANN401
    ) -> None:
        self._io = AsyncIO(httpx.AsyncClient(**client_options(httpx_options)))
        self._api = Api(self._io, self._io.client, url, token, connection_id, retries, max_outage)
        self._owns_connections = True

    @property
    def connection_id(self) -> str:
        """The id of the stream that this client's calls report to."""
        return self._api.connection_id

    async def __aenter__(self) -> "AsyncBridge":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        if self._owns_connections:
            await self._io.shut_down()

    async def health(self) -> Json:
        """The health document, also when its `status` is "unhealthy"."""
        return await self._api.request("GET", "/health")

    async def metrics(self) -> Json:
        return await self._api.request("GET", "/metrics")

    async def servers(self) -> list[Json]:
        return await self._api.listing("servers")

    async def mint_token(self, user: str, **terms: object) -> Json:
        """A token for one of your users. The terms are `roles`, `toolsets`, `org`, `claims` and `expires_in`."""
        return await self._api.mint_token(user, terms)

    def for_user(self, user: str, **terms: object) -> "AsyncBridge":
        """A client that calls as one of your users, with tokens that this one mints. It shares the connections."""
        other = copy(self)
        other._api = self._api.for_user(user, terms)
        other._owns_connections = False
        return other

    async def delete_user(self, user: str, *, org: str = "", data: bool = False) -> Json:
        """End a user's tokens, calls, processes and accounts. `data` removes their folder and results too."""
        return await self._api.delete_user(user, org, data)

    async def accounts(self) -> list[Json]:
        """The caller's state at each server that wants their keys or a sign-in."""
        return await self._api.listing("accounts")

    async def sign_in_url(self, server: str) -> str:
        """The link at which the user signs in to a remote server."""
        return await self._api.sign_in_url(server)

    async def set_secrets(self, server: str, secrets: Mapping[str, str]) -> Json:
        """Set the caller's own keys for a server, by their names. An empty one is removed."""
        return await self._api.set_secrets(server, secrets)

    async def disconnect(self, server: str) -> None:
        await self._api.disconnect(server)

    async def list_tools(self, *, q: str | None = None, server: str | None = None) -> Listing:
        """MCP tool definitions. `q` searches, and `server` filters."""
        return await self._api.tools(q=q, server=server)

    async def list_resources(self) -> Listing:
        return await self._api.all_pages("/resources", "resources")

    async def list_resource_templates(self) -> Listing:
        return await self._api.all_pages("/resources/templates", "resourceTemplates")

    async def read_resource(self, uri: str) -> list[Json]:
        """The resource's contents, each with `text` or a `blob` in base64."""
        return await self._api.read_resource(uri)

    async def list_prompts(self) -> Listing:
        return await self._api.all_pages("/prompts", "prompts")

    async def get_prompt(self, name: str, args: Mapping[str, str] | None = None) -> Json:
        return await self._api.get_prompt(name, args)

    async def list_files(
        self,
        *,
        prefix: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
        all_entries: bool = False,
    ) -> FileListing:
        """The files in the caller's folder on the bridge, or with `limit` a page of them."""
        return await self._api.files(prefix, limit, cursor, all_entries)

    async def upload(self, name: str, content: Path | bytes) -> Json:
        """Store a file, in place of any of that name. Its `path` is what a tool needs."""
        return await self._api.upload(name, content)

    async def add_file(self, name: str, content: Path | bytes) -> Json:
        """Store a file under uploads/, once, and replace nothing. Its `ref` is what a model needs."""
        return await self._api.add_file(name, content)

    async def download(self, name: str) -> bytes:
        return await self._api.download(name)

    async def delete_file(self, name: str) -> None:
        await self._api.delete_file(name)

    async def call(
        self,
        name: str,
        args: Arguments = None,
        *,
        on_progress: OnProgress = None,
        on_input: AsyncOnInput = None,
        idempotency_key: str | None = None,
        answered_elsewhere: bool = False,
    ) -> Result:
        """Run a tool. Cancelling the task, or an exception in a callback, cancels it on the bridge."""
        follower = Follower(self._api, on_progress, on_input, answered_elsewhere=answered_elsewhere)
        return await follower.call(name, args, idempotency_key)

    async def list_functions(self, provider: str = "openai", *, q: str | None = None) -> list[Json]:
        """The tools as a provider's API takes them, and one more with which a model reads on in a long result."""
        return await list_functions(self._api, provider, q)

    async def call_function(
        self,
        name: str,
        args: Arguments = None,
        *,
        tool_call_id: str | None = None,
        on_start: OnStart = None,
        on_input: AsyncOnInput = None,
        max_length: int = DEFAULT_LENGTH,
    ) -> Excerpt:
        """Run what a model has asked for. `on_start` gets the call's id, for a page that answers its questions."""
        follower = Follower(self._api, None, on_input, answered_elsewhere=on_input is None)
        return await FunctionCall(name, args, tool_call_id, max_length).run(follower, on_start)

    async def start(
        self, name: str, args: Arguments = None, *, idempotency_key: str | None = None
    ) -> AsyncBackgroundCall:
        """Begin a call in the background."""
        document = await self._api.start(name, args, idempotency_key)
        return self.resume(document["id"])

    def resume(self, call_id: str) -> AsyncBackgroundCall:
        """Pick a call up again, from any process with the same credential."""
        return AsyncBackgroundCall(self._api, call_id)

    async def calls(self) -> list[Json]:
        """The documents of this connection's calls, newest first, without their results."""
        return await self._api.listing("calls")

    async def events_url(self, stream_id: str | None = None) -> str:
        """A URL with a ticket, for a browser's EventSource."""
        return await self._api.events_url(stream_id)

    def events(self, stream_id: str | None = None, *, last_event_id: str | None = None) -> AsyncGenerator[Event, None]:
        """The events of a stream, by default this client's. It resumes after a lost connection."""
        return resuming(self._api, stream_id, last_event_id)
