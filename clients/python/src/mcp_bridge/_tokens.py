"""The token of each request."""

import time
from collections.abc import Mapping

from ._io import resolved
from ._models import AsyncToken

# A minted token is renewed this many seconds before it expires, or halfway through its life if that is shorter.
RENEW_AHEAD = 30


class TokenSource:
    """Gets tokens from the `token` option. One that comes with its expiry is kept until then."""

    def __init__(self, option: AsyncToken) -> None:
        self.option = option
        self.kept: tuple[str, float] | None = None

    async def get(self) -> str | None:
        if not callable(self.option):
            return self.option
        if (kept := self.kept) and time.time() < kept[1]:
            return kept[0]
        given: object = await resolved(self.option())
        if not isinstance(given, Mapping):
            return str(given) if given else None
        life = given["expiresAt"] - time.time()
        self.kept = (given["token"], time.time() + max(life - RENEW_AHEAD, life / 2))
        return str(given["token"])

    def discard(self) -> bool:
        """Drop a token that the bridge has refused, and report whether one was kept."""
        kept, self.kept = self.kept, None
        return kept is not None
