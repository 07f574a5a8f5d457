"""One exception for each way in which a caller may want to react."""

from ._models import Json, Result


class BridgeError(Exception):
    """`problem` is the bridge's problem document. `call_id` is set once a call has begun."""

    def __init__(self, problem: Json, retry_after: float | None = None) -> None:
        super().__init__(problem)
        self.problem = problem
        self.code: str = problem.get("code", "")
        self.status: int = problem.get("status", 0)
        self.retry_after = retry_after
        self.call_id: str | None = None
        self.server_restarted: str | None = None

    def __str__(self) -> str:
        return str(self.problem.get("detail") or self.code)


class AuthError(BridgeError):
    """The credential is missing or wrong, or may not do this."""


class DeniedError(BridgeError):
    """A rule has refused the call, or its user has not approved it. Nothing is wrong with the credential."""


class NotFoundError(BridgeError):
    """There is no such tool or call."""


class InvalidArgumentsError(BridgeError):
    """The arguments, or an answer, do not fit their schema."""

    @property
    def errors(self) -> list[Json]:
        """A JSON `pointer` and a `message` each."""
        return self.problem.get("errors") or []


class ToolError(BridgeError):
    """The tool ran and reported an error."""

    result: Result


class InputRequiredError(BridgeError):
    """The tool asked a question, and there was no `on_input`."""

    @property
    def requests(self) -> Json:
        return self.problem.get("requests") or {}


class CallCancelledError(BridgeError):
    """Somebody cancelled the call on the bridge."""


class UnavailableError(BridgeError):
    """The request was turned away for now. Try again after `retry_after` seconds."""


class CallTimeoutError(BridgeError):
    """The call ran past the bridge's time limit."""


class ServerError(BridgeError):
    """The tool's server failed, or the reply was unusable."""


class NetworkError(BridgeError):
    """The bridge could not be reached. A call that had begun may still be running."""


def error_from(problem: Json, retry_after: float | None = None) -> BridgeError:
    by_code = {"tool_error": ToolError, "input_required": InputRequiredError, "denied": DeniedError}
    by_status = {
        401: AuthError,
        403: AuthError,
        404: NotFoundError,
        422: InvalidArgumentsError,
        429: UnavailableError,
        499: CallCancelledError,
        503: UnavailableError,
        504: CallTimeoutError,
    }
    status = problem.get("status", 0)
    kind = by_code.get(problem["code"]) or by_status.get(status) or (ServerError if status >= 500 else BridgeError)
    return kind(problem, retry_after)
