"""Request context dependency and JSON response helpers for routes."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from fastapi import Depends, Request, Response

from agentkit.errors import AgentkitError
from agentkit.service.app_state import AppState
from agentkit.service.principals import NotFoundError, Principal
from agentkit.store.journal import Conversation
from agentkit.toolkit.contexts import Context


@dataclass
class _RequestContext:
    request: Request
    app_state: AppState
    principal: Principal

    @cached_property
    def ctx(self) -> Context:
        """Return the principal's `Context`, whose journal contains only that user's data."""
        return self.app_state.build_context(self.principal)

    def get_conversation(self, name: str) -> Conversation:
        try:
            return self.ctx.journal.get_conversation(name)
        except AgentkitError as error:
            if type(error) is AgentkitError:
                raise NotFoundError(str(error)) from error
            raise


async def _build_request_context(request: Request) -> _RequestContext:
    return _RequestContext(request, request.app.state.app_state, request.state.principal)


RequestContext = Annotated[_RequestContext, Depends(_build_request_context)]


def serialize_json(value: Any) -> str:
    """Serialize `value` as compact ASCII JSON, which can represent lone surrogates."""
    return json.dumps(value, default=vars, separators=(",", ":"))


def build_json_response(value: Any, status: int = 200) -> Response:
    return Response(serialize_json(value), status, media_type="application/json")
