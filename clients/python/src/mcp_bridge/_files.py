"""The caller's files: their list, and turning those among a call's arguments into what the tool takes."""

import base64
import mimetypes
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args
from urllib.parse import quote

from ._errors import InvalidArgumentsError
from ._models import Json

Encoding = Literal["base64", "dataUri", "fileUri", "path", "text"]
MAX_NESTING = 8


@dataclass(frozen=True)
class Attachment:
    """A file as an argument, with the way to send it. "path" and "fileUri" upload it to the caller's folder."""

    file: Path
    encoding: Encoding

    def __post_init__(self) -> None:
        if self.encoding not in get_args(Encoding):
            raise ValueError(f"{self.encoding!r} is not an encoding: use one of {', '.join(get_args(Encoding))}")


class FileListing(list[Json]):
    """Stored files. `next_cursor` is set if a limit left some out, and `over_limit` if the folder is too full."""

    next_cursor: str | None = None
    over_limit: str | None = None


def holds_files(value: object) -> bool:
    if isinstance(value, Mapping):
        return any(map(holds_files, value.values()))
    return isinstance(value, Path | Attachment) or (isinstance(value, list | tuple) and any(map(holds_files, value)))


def suggested_encoding(name: str, schema: Json, tool_description: str = "") -> Encoding | None:
    words = re.sub(r"([a-z])([A-Z])", r"\1 \2", name).replace("_", " ").lower()
    said, form = f"{words} {schema.get('description', '')}".lower(), schema.get("format")
    says_base64 = re.search(r"base ?64", said)
    has_uri_format = form in ("uri", "url", "data-url")
    # Many tools say only in their own description which URIs they take.
    said_of_uri = f"{said}\n{tool_description.lower()}" if has_uri_format or re.search(r"\bur[il]s?$", words) else said
    hints: list[tuple[object, Encoding]] = [
        (schema.get("contentEncoding") == "base64" or form in ("byte", "binary", "base64"), "base64"),
        (form in ("path", "file-path"), "path"),
        (re.search(r"\b(file ?)?paths?$|^(file ?name|file)s?$", words) and not says_base64, "path"),
        (form != "data-url" and re.search(r"\bfile:(//|,| or | and | ur[il])|\bfile ur[il]\b", said_of_uri), "fileUri"),
        (has_uri_format or re.search(r"\bdata[ :-]?(ur[il]|\w+/)|\bdata: ur[il]", said_of_uri), "dataUri"),
        (says_base64, "base64"),
        (re.search(r"\bpath (to|of)\b", said), "path"),
        (re.fullmatch(r"(content|text|body)s?", words), "text"),
    ]
    return next((encoding for holds, encoding in hints if holds), None)


@dataclass(frozen=True)
class Encoder:
    """`upload` stores a file, and gives its path on the bridge."""

    tool: Json
    upload: Callable[[Path], Awaitable[str]]

    async def encode(self, value: object, schemas: list[Any], name: str = "", pointer: str = "") -> Any:  # noqa: ANN401
        if not holds_files(value):
            return value
        parts = [part for schema in schemas for part in self.parts(schema)]
        if isinstance(value, Mapping):
            return {
                key: await self.encode(item, [member(part, key) for part in parts], key, f"{pointer}/{key}")
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            items = [part.get("items") for part in parts]
            return [await self.encode(item, items, name, f"{pointer}/{i}") for i, item in enumerate(value)]
        if isinstance(value, Attachment):
            return await self.send(value.file, value.encoding, pointer)
        merged = {keyword: said for part in reversed(parts) for keyword, said in part.items()}
        encoding = suggested_encoding(name, merged, str(self.tool.get("description", "")))
        return await self.send(Path(str(value)), encoding, pointer)

    def parts(self, schema: object, depth: int = MAX_NESTING) -> list[Json]:
        """A schema, and all that it refers to or combines."""
        if not isinstance(schema, dict) or not depth:
            return []
        inner = [part for keyword in ("allOf", "anyOf", "oneOf") for part in schema.get(keyword) or []]
        if str(schema.get("$ref")).startswith("#/"):
            target: object = self.tool["inputSchema"]
            for key in schema["$ref"].split("/")[1:]:
                target = target.get(key) if isinstance(target, dict) else None
            inner.append(target)
        return [schema, *(part for other in inner for part in self.parts(other, depth - 1))]

    async def send(self, file: Path, encoding: Encoding | None, pointer: str) -> str:
        if encoding is None:
            message = (
                'the schema does not say how this takes a file: pass Attachment(file, "base64"), '
                'or "dataUri", "fileUri", "path" or "text", or str(file) for its name alone'
            )
            problem = {"code": "invalid_arguments", "status": 422, "detail": f"{pointer}: {message}"}
            raise InvalidArgumentsError({**problem, "errors": [{"pointer": pointer, "message": message}]})
        if encoding == "path":
            return await self.upload(file)
        if encoding == "fileUri":
            path = await self.upload(file)
            return "file:///" + quote(path[1:] if path.startswith("/") else path.replace("\\", "/"), safe="/:")
        if encoding == "text":
            return file.read_bytes().decode("utf-8-sig")
        head = f"data:{mimetypes.guess_type(file)[0] or 'application/octet-stream'};base64,"
        return (head if encoding == "dataUri" else "") + base64.b64encode(file.read_bytes()).decode()


def member(schema: Json, key: str) -> object:
    return (schema.get("properties") or {}).get(key, schema.get("additionalProperties"))
