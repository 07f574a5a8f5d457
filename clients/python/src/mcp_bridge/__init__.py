"""A client of MCP Bridge: `Bridge` blocks, and `AsyncBridge` is the same for asyncio."""

from ._async import AsyncBackgroundCall, AsyncBridge
from ._errors import (
    AuthError,
    BridgeError,
    CallCancelledError,
    CallTimeoutError,
    DeniedError,
    InputRequiredError,
    InvalidArgumentsError,
    NetworkError,
    NotFoundError,
    ServerError,
    ToolError,
    UnavailableError,
)
from ._files import Attachment, FileListing
from ._models import Answer, Event, Excerpt, Image, Listing, Media, Progress, Question, Result, UnavailableServer
from ._sync import BackgroundCall, Bridge

__all__ = [
    "Answer",
    "AsyncBackgroundCall",
    "AsyncBridge",
    "Attachment",
    "AuthError",
    "BackgroundCall",
    "Bridge",
    "BridgeError",
    "CallCancelledError",
    "CallTimeoutError",
    "DeniedError",
    "Event",
    "Excerpt",
    "FileListing",
    "Image",
    "InputRequiredError",
    "InvalidArgumentsError",
    "Listing",
    "Media",
    "NetworkError",
    "NotFoundError",
    "Progress",
    "Question",
    "Result",
    "ServerError",
    "ToolError",
    "UnavailableError",
    "UnavailableServer",
]
