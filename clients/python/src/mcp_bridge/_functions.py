"""The tools as a model takes them."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlencode

from ._api import Api
from ._calls import QUICK_CALL, Follower, has_ended
from ._errors import AuthError, BridgeError
from ._http import is_transient, segment
from ._io import resolved
from ._models import Arguments, Excerpt, Image, Json

DEFAULT_LENGTH = 20_000
# Some models count their tool calls afresh in each chat, as in call_0. Such an id would bring back an old result.
COUNTED_ID = re.compile(r"(^|[_:.-])\d{1,6}$")
# What the bridge and a header take as a key. Some gateways put a model's whole signature into the id.
FITTING_ID = re.compile(r"[!-~]{1,255}")

OnStart = Callable[[str], object] | None


async def list_functions(api: Api, provider: str, q: str | None) -> list[Json]:
    query = urlencode({"format": provider, "maxLength": DEFAULT_LENGTH, **({"q": q} if q else {})})
    return list((await api.request("GET", f"/functions?{query}"))["items"])


@dataclass(frozen=True)
class FunctionCall:
    """What a model has asked for."""

    name: str
    args: Arguments
    tool_call_id: str | None
    max_length: int

    async def run(self, follower: Follower, on_start: OnStart) -> Excerpt:
        api = follower.api
        key = key_of(self.tool_call_id)
        path = f"/functions/{segment(self.name)}?maxLength={self.max_length}"
        try:
            first = await api.start_at(path, self.args, key, lambda started: api.cancel(started["id"]), QUICK_CALL)
        except BridgeError as error:
            if not error.status or isinstance(error, AuthError):
                raise
            return Excerpt(str(error), is_error=True)
        if "text" in first:  # The bridge has read on in an earlier result.
            return excerpt_of(first, None)
        try:
            if on_start:
                await resolved(on_start(first["id"]))
            if not has_ended(first):
                await follower.poll(first)
        except BaseException as error:
            if not (isinstance(error, BridgeError) and is_transient(error)):
                await api.io.clean_up(api.cancel(first["id"]))
            raise
        excerpt = await api.request("GET", f"/calls/{segment(first['id'])}/excerpt?maxLength={self.max_length}")
        return excerpt_of(excerpt, first["id"])


def key_of(tool_call_id: str | None) -> str | None:
    if not tool_call_id or COUNTED_ID.search(tool_call_id):
        return None
    if FITTING_ID.fullmatch(tool_call_id):
        return tool_call_id
    return hashlib.sha256(tool_call_id.encode()).hexdigest()


def excerpt_of(document: Json, call_id: str | None) -> Excerpt:
    images = [Image(image["mime_type"], image["data"]) for image in document["images"]]
    return Excerpt(document["text"], images, document["is_error"], call_id)
