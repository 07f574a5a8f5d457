"""The routes that take one request."""

import uuid
from collections.abc import Awaitable, Mapping
from pathlib import Path
from urllib.parse import urlencode

from ._errors import NotFoundError
from ._files import Encoder, FileListing, holds_files
from ._http import Http, segment
from ._io import Undo
from ._models import Answer, Arguments, Json, Listing, TokenTerms, UnavailableServer


def file_route(name: str) -> str:
    return "/files/" + "/".join(map(segment, name.split("/")))


def listing_of(pages: list[Json], member: str) -> Listing:
    missing = {entry["server"]: entry for page in pages for entry in page.get("unavailable") or []}
    return Listing(
        (item for page in pages for item in page[member]),
        (UnavailableServer(server, entry["code"], entry["detail"]) for server, entry in missing.items()),
    )


class Api(Http):
    async def listing(self, name: str) -> list[Json]:
        return list((await self.request("GET", f"/{name}"))[name])

    async def tools(self, **filters: str | None) -> Listing:
        query = urlencode({key: value for key, value in filters.items() if value is not None})
        return listing_of([await self.request("GET", f"/tools?{query}".removesuffix("?"))], "tools")

    async def events_url(self, stream_id: str | None) -> str:
        ticket = await self.request("POST", f"/events/{segment(stream_id or self.connection_id)}/ticket")
        return self.absolute(ticket["url"])

    async def mint_token(self, user: str, terms: TokenTerms) -> Json:
        names = {"expires_in": "expiresIn"}
        body = {names.get(name, name): value for name, value in terms.items()}
        return await self.request("POST", "/v1/tokens", {"user": user, **body})

    def for_user(self, user: str, terms: TokenTerms) -> "Api":
        def token() -> Awaitable[Json]:
            return self.mint_token(user, terms)

        return Api(self.io, self.client, self.url, token, self.connection_id, self.retries, self.max_outage)

    async def delete_user(self, user: str, org: str, data: bool) -> Json:
        return await self.request("DELETE", f"/v1/users/{segment(user)}?{urlencode({'org': org, 'data': data})}")

    async def sign_in_url(self, server: str) -> str:
        return str((await self.request("POST", f"/accounts/{segment(server)}"))["url"])

    async def set_secrets(self, server: str, secrets: Mapping[str, str]) -> Json:
        return await self.request("PUT", f"/accounts/{segment(server)}", {"secrets": dict(secrets)})

    async def disconnect(self, server: str) -> None:
        await self.request("DELETE", f"/accounts/{segment(server)}")

    async def all_pages(self, path: str, member: str) -> Listing:
        pages = [await self.request("GET", path)]
        while "nextCursor" in pages[-1]:
            pages.append(await self.request("GET", f"{path}?{urlencode({'cursor': pages[-1]['nextCursor']})}"))
        return listing_of(pages, member)

    async def read_resource(self, uri: str) -> list[Json]:
        return list((await self.request("GET", f"/resources/read?{urlencode({'uri': uri})}"))["contents"])

    async def get_prompt(self, name: str, args: Mapping[str, str] | None) -> Json:
        return await self.request("POST", f"/prompts/{segment(name)}", dict(args or {}))

    async def files(self, prefix: str | None, limit: int | None, cursor: str | None, all_entries: bool) -> FileListing:
        given = {"prefix": prefix, "limit": limit, "cursor": cursor, "all": all_entries or None}
        query = urlencode({key: value for key, value in given.items() if value is not None})
        page = await self.request("GET", f"/files?{query}".removesuffix("?"))
        listing = FileListing({**file, "url": self.absolute(file["url"])} for file in page["files"])
        listing.next_cursor, listing.over_limit = page.get("nextCursor"), page.get("overLimit")
        return listing

    async def upload(self, name: str, content: Path | bytes) -> Json:
        return await self.store("PUT", name, content)

    async def store(self, method: str, name: str, content: Path | bytes) -> Json:
        data = content.read_bytes() if isinstance(content, Path) else content
        # A POST of a file stores it once, so it can be repeated as a call with a key can.
        stored = await self.request(method, file_route(name), data, {"Idempotency-Key": uuid.uuid4().hex})
        return {**stored, "url": self.absolute(stored["url"])}

    async def download(self, name: str) -> bytes:
        response = await self.open("GET", file_route(name))
        if not response.is_success:
            await self.read(response)
        return await self.content(response)

    async def delete_file(self, name: str) -> None:
        await self.request("DELETE", file_route(name))

    async def add_file(self, name: str, content: Path | bytes) -> Json:
        return await self.store("POST", f"uploads/{name}", content)

    async def encode_files(self, name: str, args: Arguments) -> Arguments:
        if not holds_files(args):
            return args

        async def upload(file: Path) -> str:
            return str((await self.add_file(file.name, file))["path"])

        tool = await self.request("GET", f"/tools/{segment(name)}")
        return dict(await Encoder(tool, upload).encode(args, [tool["inputSchema"]]))

    async def start(
        self, name: str, args: Arguments, key: str | None, undo: Undo[Json] | None = None, wait: float = 0
    ) -> Json:
        if name == "call":  # That route would take a tool's name from the arguments.
            raise NotFoundError({"code": "unknown_tool", "status": 404, "detail": 'no tool is named "call"'})
        return await self.start_at(f"/tools/{segment(name)}", await self.encode_files(name, args), key, undo, wait)

    async def start_at(self, path: str, args: Arguments, key: str | None, undo: Undo[Json] | None, wait: float) -> Json:
        prefer = f"respond-async, wait={wait}" if wait else "respond-async"
        headers = {"Prefer": prefer, "Idempotency-Key": key or uuid.uuid4().hex}
        return await self.request("POST", path, dict(args or {}), headers, undo)

    async def status(self, call_id: str, after: int | None = None) -> Json:
        query = "" if after is None else f"?wait=30s&after={after}"
        return await self.request("GET", f"/calls/{segment(call_id)}{query}")

    async def answer(self, call_id: str, responses: Mapping[str, Answer]) -> Json:
        return await self.request("POST", f"/calls/{segment(call_id)}/input", {"responses": dict(responses)})

    async def cancel(self, call_id: str) -> Json:
        return await self.request("DELETE", f"/calls/{segment(call_id)}")
