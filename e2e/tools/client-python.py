"""Lists and calls with the official Python client, and prints what it saw as JSON.

Usage: client-python.py auto|legacy URL '[{"name": ..., "arguments": ...}]'
"""

import asyncio
import json
import sys

from mcp import Client


async def main(mode: str, url: str, calls: str) -> None:
    async with Client(url, mode=mode) as client:
        tools = (await client.list_tools()).tools
        results = [await client.call_tool(**call) for call in json.loads(calls)]
        report = {
            "revision": client.protocol_version,
            "tools": [{"name": tool.name} for tool in tools],
            "results": [r.model_dump(mode="json", by_alias=True) for r in results],
        }
    print(json.dumps(report))


asyncio.run(main(*sys.argv[1:]))
