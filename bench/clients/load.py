"""Calls fastecho through a bridge, verifies every reply, and prints one line of JSON as loadgen does.

Its argument is the plan that load.mjs describes.
"""

import json
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx

from mcp_bridge import Bridge

Call = Callable[[Mapping[str, object]], str]


def connect(url: str, token: str, tool: str, way: str) -> Call:
    if way == "call":
        bridge = Bridge(url, token=token)
        return lambda args: bridge.call(tool, args).text
    client = httpx.Client(headers={"Authorization": f"Bearer {token}"}, timeout=10)
    return lambda args: str(client.post(f"{url}/tools/{tool}", json=args).json()["content"][0]["text"])


class Load:
    def __init__(self, call: Call, callers: int, size: int) -> None:
        self.call, self.callers, self.big_text, self.ids = call, callers, "x" * size, count()

    def time_call(self) -> float:
        """The milliseconds of one call."""
        want = self.big_text or f"hello-{next(self.ids)}"
        began = time.perf_counter()
        got = self.call({"bytes": len(want)} if self.big_text else {"message": want})
        took = time.perf_counter() - began
        if got != want:
            raise ValueError(f"wrong result: {got[:120]}")
        return took * 1000

    def run(self, seconds: float, calls: int) -> list[float]:
        """The milliseconds of every call, in order of length."""
        end = time.perf_counter() + seconds

        def caller() -> list[float]:
            times: list[float] = []
            while len(times) < calls or time.perf_counter() < end:
                times.append(self.time_call())
            return times

        with ThreadPoolExecutor(self.callers) as pool:
            others = [pool.submit(caller) for _ in range(self.callers - 1)]
            # A lone caller is the main thread, as in a script.
            return sorted(caller() + [took for other in others for took in other.result()])


def main() -> None:
    plan = json.loads(sys.argv[1])
    terms = plan["load"]
    size = terms.get("bytes", 0)
    tool = plan["prefix"] + ("big" if size else "echo")
    load = Load(connect(plan["url"], plan["token"], tool, plan["way"]), terms["callers"], size)
    load.run(terms.get("warm", 0), 0)
    began = time.perf_counter()
    times = load.run(terms.get("seconds", 0), terms.get("calls", 0))
    rate = len(times) / (time.perf_counter() - began)
    print(json.dumps({"calls_per_s": rate, "p50_ms": times[len(times) // 2], "p99_ms": times[len(times) * 99 // 100]}))


if __name__ == "__main__":
    main()
