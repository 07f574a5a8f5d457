"""These tests need the bridge that e2e/python_client_test.go starts: go test ./e2e -run PythonClient"""

import asyncio
import inspect
import os
import time

import httpx
import pytest

from mcp_bridge import AsyncBackgroundCall, AsyncBridge, Bridge

URL, TOKEN = os.environ["TEST_BRIDGE_URL"], os.environ["TEST_BRIDGE_TOKEN"]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Blocking:
    """Lets one test drive the async client too."""

    def __init__(self, target, loop):
        self.target, self.loop = target, loop

    def __getattr__(self, name):
        value = getattr(self.target, name)
        return (lambda *args, **options: self.settle(value(*args, **options))) if callable(value) else value

    def __iter__(self):
        return self

    def __next__(self):
        async def step():  # Begun inside the loop, a generator is closed by it too.
            return await anext(self.target)

        return self.loop.run_until_complete(step())

    def settle(self, value):
        if inspect.isawaitable(value):
            value = self.loop.run_until_complete(value)
        wrap = isinstance(value, AsyncBackgroundCall | AsyncBridge) or inspect.isasyncgen(value)
        return Blocking(value, self.loop) if wrap else value


class Proxy(httpx.BaseTransport, httpx.AsyncBaseTransport):
    """Stands between a client and the real bridge. `meddle(request, forward)` gives each reply."""

    def __init__(self, meddle):
        self.meddle, self.real = meddle, httpx.HTTPTransport(verify=False)

    def handle_request(self, request):
        return self.meddle(request, self.real.handle_request)

    async def handle_async_request(self, request):
        reply = self.handle_request(request)

        async def chunks():
            for chunk in reply.stream:
                yield chunk

        return httpx.Response(reply.status_code, headers=reply.headers, content=chunks())


@pytest.fixture(params=["sync", "async"])
def connect(request):
    loop, closers = asyncio.new_event_loop(), []

    def connect(url=URL, meddle=None, **options):
        options = {"token": TOKEN, "verify": False, "transport": meddle and Proxy(meddle), **options}
        sync = request.param == "sync"
        client = Bridge(url, **options) if sync else Blocking(AsyncBridge(url, **options), loop)
        closers.append(client.close if sync else client.aclose)
        return client

    yield connect
    for close in closers:
        close()
    loop.run_until_complete(loop.shutdown_asyncgens())
    loop.close()


@pytest.fixture
def bridge(connect):
    return connect()


@pytest.fixture
def latch(tmp_path):
    """The work tool ends once this file exists."""
    return tmp_path / "open"
