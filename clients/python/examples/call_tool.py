"""Run a tool, show its progress, and answer its questions at the terminal.

Usage: python call_tool.py URL TOOL [JSON_ARGUMENTS]
"""

import json
import os
import sys

from mcp_bridge import Answer, Bridge, BridgeError, Progress, Question


def show(step: Progress) -> None:
    print(f"{step.current}/{step.total or '?'} {step.message or ''}", file=sys.stderr)


def ask(question: Question) -> Answer:
    print(question.message, question.url or question.requested_schema, *question.errors, sep="\n")
    line = input("Your answer as JSON, or nothing to decline: ")
    return {"action": "accept", "content": json.loads(line)} if line else {"action": "decline"}


if len(sys.argv) < 3:
    sys.exit(__doc__)
arguments = json.loads(sys.argv[3]) if len(sys.argv) > 3 else {}
with Bridge(sys.argv[1], token=os.environ.get("BRIDGE_TOKEN")) as bridge:
    try:
        result = bridge.call(sys.argv[2], arguments, on_progress=show, on_input=ask)
    except BridgeError as error:
        sys.exit(f"{error.code}: {error}")
print(result.text, *(media.url for media in result.media), sep="\n")
