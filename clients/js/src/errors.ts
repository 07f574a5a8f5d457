import type { Result } from "./result.js";
import type { InputRequests, Problem, Violation } from "./wire.js";

export class BridgeError extends Error {
  override name = "BridgeError";
  readonly code: string;
  /** The HTTP status, or 0 when no reply came. */
  readonly status: number;
  readonly problem: Problem;
  /** The seconds that the bridge asked to wait. */
  retryAfter?: number;
  /** Set when the call had started, for `resume`. */
  callId?: string;
  /** As in a `Result`. */
  serverRestarted?: string;

  constructor(problem: Problem, options?: { cause?: unknown }) {
    super(problem.detail, options);
    this.code = problem.code;
    this.status = problem.status;
    this.problem = problem;
  }
}

export class AuthError extends BridgeError {
  override name = "AuthError";
}

/** A rule has refused the call, or its user has not approved it. Nothing is wrong with the credential. */
export class DeniedError extends BridgeError {
  override name = "DeniedError";
}

export class NotFoundError extends BridgeError {
  override name = "NotFoundError";
}

export class InvalidArgumentsError extends BridgeError {
  override name = "InvalidArgumentsError";
  readonly errors: Violation[] = this.problem.errors ?? [];
}

/** The tool ran, and said that it failed. */
export class ToolError extends BridgeError {
  override name = "ToolError";
  readonly result: Result;

  constructor(problem: Problem, result: Result) {
    super(problem);
    this.result = result;
  }
}

/** The tool asked something that nobody was there to answer. */
export class InputRequiredError extends BridgeError {
  override name = "InputRequiredError";
  readonly requests: InputRequests = this.problem.requests ?? {};
}

export class CancelledError extends BridgeError {
  override name = "CancelledError";
}

export class UnavailableError extends BridgeError {
  override name = "UnavailableError";
}

export class TimeoutError extends BridgeError {
  override name = "TimeoutError";
}

export class ServerError extends BridgeError {
  override name = "ServerError";
}

export class NetworkError extends BridgeError {
  override name = "NetworkError";
}

const byStatus: Record<number, typeof BridgeError> = {
  401: AuthError, 403: AuthError, 404: NotFoundError, 422: InvalidArgumentsError, 424: InputRequiredError,
  429: UnavailableError, 499: CancelledError, 503: UnavailableError, 504: TimeoutError,
};

export function errorOf(problem: Problem): BridgeError {
  if (problem.code === "denied") return new DeniedError(problem);
  return new (byStatus[problem.status] ?? (problem.status >= 500 ? ServerError : BridgeError))(problem);
}

export function networkError(url: string, cause: unknown): NetworkError {
  const detail = `no reply from ${url}: check that the bridge runs there and, in a browser, that --cors-origins allows this page`;
  return new NetworkError({ code: "network", status: 0, detail }, { cause });
}

/** Whether a failure says nothing about the request itself: the bridge was busy, or out of reach. */
export function isPassing(error: unknown): error is BridgeError {
  if (error instanceof NetworkError || error instanceof UnavailableError) return true;
  return error instanceof BridgeError && error.code === "unexpected_reply" && (error.status === 502 || error.status === 504);
}
