"""The blocking client."""

from collections.abc import Generator, Mapping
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
from ._io import BlockingIO, run
from ._models import Answer, Arguments, Event, Excerpt, Json, Listing, OnInput, OnProgress, Result, Token


class BackgroundCall:
    """A call that runs on the bridge whether or not anybody waits for it."""

    def __init__(self, api: Api, call_id: str) -> None:
        self._api = api
        self.id = call_id

    def status(self) -> Json:
        """The call's document."""
        return run(self._api.status(self.id))

    def result(
        self, *, on_progress: OnProgress = None, on_input: OnInput = None, answered_elsewhere: bool = False
    ) -> Result:
        """Wait for the outcome. KeyboardInterrupt only stops the waiting."""
        follower = Follower(self._api, on_progress, on_input, answered_elsewhere=answered_elsewhere)
        return run(follower.result(self.id))

    def answer(self, responses: Mapping[str, Answer]) -> Json:
        """Answer open questions, by their keys in the document's `requests`."""
        return run(self._api.answer(self.id, responses))

    def cancel(self) -> Json:
        return run(self._api.cancel(self.id))


class Bridge:
    """A client of one bridge. Other options, such as `headers` or `verify`, go to `httpx.Client`."""

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        token: Token = None,
        connection_id: str | None = None,
        retries: int = 5,
        max_outage: float = 300,
        **httpx_options: Any,  # noqa: ANN401
    ) -> None:
        self._io = BlockingIO(httpx.Client(**client_options(httpx_options)))
        self._api = Api(self._io, self._io.client, url, token, connection_id, retries, max_outage)
        self._owns_connections = True

    @property
    def connection_id(self) -> str:
        """The id of the stream that this client's calls report to."""
        return self._api.connection_id

    def __enter__(self) -> "Bridge":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._owns_connections:
            self._io.client.close()

    def health(self) -> Json:
        """The health document, also when its `status` is "unhealthy"."""
        return run(self._api.request("GET", "/health"))

    def metrics(self) -> Json:
        return run(self._api.request("GET", "/metrics"))

    def servers(self) -> list[Json]:
        return run(self._api.listing("servers"))

    def mint_token(self, user: str, **terms: object) -> Json:
        """A token for one of your users. The terms are `roles`, `toolsets`, `org`, `claims` and `expires_in`."""
        return run(self._api.mint_token(user, terms))

    def for_user(self, user: str, **terms: object) -> "Bridge":
        """A client that calls as one of your users, with tokens that this one mints. It shares the connections."""
        other = copy(self)
        other._api = self._api.for_user(user, terms)
        other._owns_connections = False
        return other

    def delete_user(self, user: str, *, org: str = "", data: bool = False) -> Json:
        """End a user's tokens, calls, processes and accounts. `data` removes their folder and results too."""
        return run(self._api.delete_user(user, org, data))

    def accounts(self) -> list[Json]:
        """The caller's state at each server that wants their keys or a sign-in."""
        return run(self._api.listing("accounts"))

    def sign_in_url(self, server: str) -> str:
        """The link at which the user signs in to a remote server."""
        return run(self._api.sign_in_url(server))

    def set_secrets(self, server: str, secrets: Mapping[str, str]) -> Json:
        """Set the caller's own keys for a server, by their names. An empty one is removed."""
        return run(self._api.set_secrets(server, secrets))

    def disconnect(self, server: str) -> None:
        run(self._api.disconnect(server))

    def list_tools(self, *, q: str | None = None, server: str | None = None) -> Listing:
        """MCP tool definitions. `q` searches, and `server` filters."""
        return run(self._api.tools(q=q, server=server))

    def list_resources(self) -> Listing:
        return run(self._api.all_pages("/resources", "resources"))

    def list_resource_templates(self) -> Listing:
        return run(self._api.all_pages("/resources/templates", "resourceTemplates"))

    def read_resource(self, uri: str) -> list[Json]:
        """The resource's contents, each with `text` or a `blob` in base64."""
        return run(self._api.read_resource(uri))

    def list_prompts(self) -> Listing:
        return run(self._api.all_pages("/prompts", "prompts"))

    def get_prompt(self, name: str, args: Mapping[str, str] | None = None) -> Json:
        return run(self._api.get_prompt(name, args))

    def list_files(
        self,
        *,
        prefix: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
        all_entries: bool = False,
    ) -> FileListing:
        """The files in the caller's folder on the bridge, or with `limit` a page of them."""
        return run(self._api.files(prefix, limit, cursor, all_entries))

    def upload(self, name: str, content: Path | bytes) -> Json:
        """Store a file, in place of any of that name. Its `path` is what a tool needs."""
        return run(self._api.upload(name, content))

    def add_file(self, name: str, content: Path | bytes) -> Json:
        """Store a file under uploads/, once, and replace nothing. Its `ref` is what a model needs."""
        return run(self._api.add_file(name, content))

    def download(self, name: str) -> bytes:
        return run(self._api.download(name))

    def delete_file(self, name: str) -> None:
        run(self._api.delete_file(name))

    def call(
        self,
        name: str,
        args: Arguments = None,
        *,
        on_progress: OnProgress = None,
        on_input: OnInput = None,
        idempotency_key: str | None = None,
        answered_elsewhere: bool = False,
    ) -> Result:
        """Run a tool. KeyboardInterrupt, or an exception in a callback, cancels it on the bridge."""
        follower = Follower(self._api, on_progress, on_input, answered_elsewhere=answered_elsewhere)
        return run(follower.call(name, args, idempotency_key))

    def list_functions(self, provider: str = "openai", *, q: str | None = None) -> list[Json]:
        """The tools as a provider's API takes them, and one more with which a model reads on in a long result."""
        return run(list_functions(self._api, provider, q))

    def call_function(
        self,
        name: str,
        args: Arguments = None,
        *,
        tool_call_id: str | None = None,
        on_start: OnStart = None,
        on_input: OnInput = None,
        max_length: int = DEFAULT_LENGTH,
    ) -> Excerpt:
        """Run what a model has asked for. `on_start` gets the call's id, for a page that answers its questions."""
        follower = Follower(self._api, None, on_input, answered_elsewhere=on_input is None)
        return run(FunctionCall(name, args, tool_call_id, max_length).run(follower, on_start))

    def start(self, name: str, args: Arguments = None, *, idempotency_key: str | None = None) -> BackgroundCall:
        """Begin a call in the background."""
        document = run(self._api.start(name, args, idempotency_key))
        return self.resume(document["id"])

    def resume(self, call_id: str) -> BackgroundCall:
        """Pick a call up again, from any process with the same credential."""
        return BackgroundCall(self._api, call_id)

    def calls(self) -> list[Json]:
        """The documents of this connection's calls, newest first, without their results."""
        return run(self._api.listing("calls"))

    def events_url(self, stream_id: str | None = None) -> str:
        """A URL with a ticket, for a browser's EventSource."""
        return run(self._api.events_url(stream_id))

    def events(self, stream_id: str | None = None, *, last_event_id: str | None = None) -> Generator[Event, None, None]:
        """The events of a stream, by default this client's. It resumes after a lost connection."""
        stream = resuming(self._api, stream_id, last_event_id)
        try:
            while True:
                yield run(stream.__anext__())
        finally:
            run(stream.aclose())
