"""The values that callers get and give."""

import json
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

Json = dict[str, Any]
QuestionKind = Literal["sign-in", "secrets", "approval"]


@dataclass(frozen=True)
class UnavailableServer:
    """A server whose items a list leaves out. `code` is as in a problem document."""

    server: str
    code: str
    detail: str


class Listing(list[Json]):
    """A list's items. `unavailable` names the servers that are missing from it."""

    def __init__(self, items: Iterable[Json] = (), unavailable: Iterable[UnavailableServer] = ()) -> None:
        super().__init__(items)
        self.unavailable = list(unavailable)


@dataclass(frozen=True)
class Progress:
    """`progress` runs from 0 to 1, and is None when the tool gives no total."""

    progress: float | None
    current: float | None
    total: float | None
    message: str | None


@dataclass(frozen=True)
class Question:
    """A form to fill in, or a page to visit. `errors` says why the last answer was refused."""

    key: str
    message: str
    requested_schema: Json | None = None
    url: str | None = None
    errors: list[Json] = field(default_factory=list)
    kind: QuestionKind | None = None
    """Set when the bridge itself asks: for a sign-in or the user's keys, or for the approval of this call."""
    server: str | None = None
    """The server that wants the sign-in or the keys."""


class _Action(TypedDict):
    action: Literal["accept", "decline", "cancel"]


class Answer(_Action, total=False):
    """The reply to a question. `content` goes with "accept"."""

    content: Mapping[str, Any]


@dataclass(frozen=True)
class Event:
    """One event of a stream. Give its `id` as `last_event_id` to go on after it."""

    type: str
    data: Any
    timestamp: str
    id: str | None


@dataclass(frozen=True)
class Media:
    """The block `content[index]`, with an absolute, expiring URL that needs no credential."""

    index: int
    type: str
    mime_type: str
    url: str
    name: str = ""


@dataclass(frozen=True)
class Result:
    """What a tool gave. `raw` is the MCP result as its server wrote it."""

    raw: Json
    media: list[Media] = field(default_factory=list)
    server_restarted: str | None = None
    """Names the server if this is the first reply from your new process of it."""
    files: list[Json] = field(default_factory=list)
    """What appeared or changed in the user's folder while the call ran, apart from uploads."""

    @property
    def content(self) -> list[Json]:
        return self.raw.get("content") or []

    @property
    def text(self) -> str:
        """The text blocks, joined by newlines."""
        return "\n".join(block.get("text", "") for block in self.content if block.get("type") == "text")

    @property
    def data(self) -> Any:  # noqa: ANN401
        """The structured content, or a lone text block that is JSON, or None."""
        if (structured := self.raw.get("structuredContent")) is not None:
            return structured
        try:
            return json.loads(self.text, parse_constant=_refuse) if len(self.content) == 1 else None
        except ValueError:
            return None


@dataclass(frozen=True)
class Image:
    """`data` is base64."""

    mime_type: str
    data: str


@dataclass(frozen=True)
class Excerpt:
    """A result as a model takes it. A text that is cut says how to read on. `call_id` is None if no call was made."""

    text: str
    images: list[Image] = field(default_factory=list)
    is_error: bool = False
    call_id: str | None = None


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


Arguments = Mapping[str, Any] | None
OnProgress = Callable[[Progress], object] | None
OnInput = Callable[[Question], Answer] | None
AsyncOnInput = Callable[[Question], Answer | Awaitable[Answer]] | None
Token = str | Callable[[], str | Json] | None
AsyncToken = str | Callable[[], str | Json | Awaitable[str | Json]] | None
TokenTerms = Mapping[str, object]
