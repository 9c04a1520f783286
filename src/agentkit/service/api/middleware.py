"""ASGI middleware that checks the token, rate limit and body size before routing a request."""

import math
import time

from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agentkit.errors import TransientError
from agentkit.service.app_state import AppState
from agentkit.service.config import ServerConfig
from agentkit.service.tokens import authenticate_token

HEALTH_PATH = "/health"
DATABASE_UNAVAILABLE_MESSAGE = "The server cannot connect to its database. Retry the request later."


def build_error_response(
    status: int, message: str, headers: dict[str, str] | None = None
) -> JSONResponse:
    """Return a JSON error response. Replace lone surrogates in `message`, which UTF-8 rejects."""
    return JSONResponse({"message": message.encode(errors="replace").decode()}, status, headers)


def build_body_limit_response(config: ServerConfig) -> JSONResponse:
    limit_text = f"{config.max_body_bytes:,} bytes"
    return build_error_response(
        413, f"The request body exceeds the limit of {limit_text}. Send a smaller body."
    )


class AccessControlMiddleware:
    def __init__(self, app: ASGIApp, app_state: AppState, config: ServerConfig) -> None:
        self._app, self._app_state, self._config = app, app_state, config
        self._quota_used_until: dict[str, float] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._app_state.metrics.requests.labels(message["status"]).inc()
            await send(message)

        is_public = scope["type"] == "lifespan" or scope["path"] == HEALTH_PATH
        error_response = None if is_public else self._validate_request(scope)
        await (error_response or self._app)(scope, receive, send_and_count)

    def _validate_request(self, scope: Scope) -> JSONResponse | None:
        """Return an error response, or store the principal in `scope` and return None."""
        headers = Headers(scope=scope)
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        try:
            principal = scheme.lower() == "bearer" and authenticate_token(
                self._app_state.db, secret.strip()
            )
        except TransientError:
            return build_error_response(503, DATABASE_UNAVAILABLE_MESSAGE)
        if not principal:
            message = (
                "The token is missing, wrong, expired or revoked. "
                "Get one from `agentkit token create USER`, and set AGENTKIT_TOKEN."
            )
            return build_error_response(401, message, {"WWW-Authenticate": "Bearer"})
        if retry_after_seconds := self._consume_quota(principal.user):
            requests_per_minute = self._config.requests_per_minute
            message = (
                f"Rate limit of {requests_per_minute:,} requests per minute exceeded. Retry in"
                f" {retry_after_seconds} s."
            )
            return build_error_response(429, message, {"Retry-After": str(retry_after_seconds)})
        if int(headers.get("content-length", 0)) > self._config.max_body_bytes:
            return build_body_limit_response(self._config)
        scope.setdefault("state", {})["principal"] = principal
        return None

    def _consume_quota(self, user: str) -> int:
        """Consume one request from the quota of `user`. Return 0, or the seconds to wait."""
        now = time.monotonic()
        used_until = (
            max(self._quota_used_until.get(user, now), now) + 60 / self._config.requests_per_minute
        )
        if (excess_seconds := used_until - now - 60) > 1e-6:
            return math.ceil(excess_seconds)
        self._quota_used_until[user] = used_until
        return 0
