"""An MCP server whose one tool runs the Python that a test sends, and says how that went."""

import json
import sys


def attempt(code: str) -> str:
    names: dict[str, object] = {}
    try:
        exec("import os, socket, subprocess, sys\n" + code, names)
    except OSError as error:
        return f"refused: {error.strerror}"
    return str(names.get("out", "done"))


def answer(method: str, params: dict) -> dict:
    if method == "initialize":
        info = {"name": "probe", "version": "1"}
        return {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}}
    if method == "tools/list":
        return {"result": {"tools": [{"name": "run", "inputSchema": {"type": "object"}}]}}
    if method == "tools/call":
        return {"result": {"content": [{"type": "text", "text": attempt(params["arguments"]["code"])}]}}
    return {"error": {"code": -32601, "message": "no such method"}}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        reply = answer(request["method"], request.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
