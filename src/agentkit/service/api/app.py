"""FastAPI application factory, error handler, and monitoring and account routes."""

from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from agentkit import __version__
from agentkit.errors import AgentkitError, TransientError
from agentkit.service.api import conversations, schemas, tasks, turns
from agentkit.service.api.admission import AdmissionGate
from agentkit.service.api.dependencies import RequestContext, build_json_response
from agentkit.service.api.middleware import (
    DATABASE_UNAVAILABLE_MESSAGE,
    HEALTH_PATH,
    AccessControlMiddleware,
    build_body_limit_response,
    build_error_response,
)
from agentkit.service.api.openapi import customize_openapi
from agentkit.service.api.sse import INTERNAL_ERROR_MESSAGE
from agentkit.service.app_state import AppState
from agentkit.service.config import ServerConfig
from agentkit.service.heartbeats import partition_workers_by_liveness
from agentkit.service.principals import ConflictError, ForbiddenError, NotFoundError
from agentkit.service.tokens import TEAM_PREFIX
from agentkit.service.wire_format import API_PREFIX
from agentkit.store.journal import ConversationLockError
from agentkit.text.sanitize import format_single_line

_HTTP_STATUS_BY_ERROR = {
    ForbiddenError: 403,
    NotFoundError: 404,
    ConversationLockError: 409,
    ConflictError: 409,
}
_ERROR_RESPONSE_SPEC: dict[str, Any] = {
    "model": schemas.ErrorResponse,
    "description": "The error's cause and fix.",
}
monitoring_router = APIRouter(tags=["monitoring"])
account_router = APIRouter(tags=["account"])


# A route's `name` is its OpenAPI operation id, which generated clients depend on.
@monitoring_router.get(
    HEALTH_PATH, name="health", response_model=dict[str, str], openapi_extra={"security": []}
)
def check_health(request: Request) -> Response:
    """Check the database connection. This is the only route that requires no token."""
    with request.app.state.app_state.db.open_connection() as connection:
        connection.exec_driver_sql("SELECT 1")
    return build_json_response({"status": "ok"})


@monitoring_router.get(
    "/metrics",
    name="metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}},
)
def get_metrics(request_context: RequestContext) -> Response:
    """Return metrics in the Prometheus text format."""
    return Response(
        generate_latest(request_context.app_state.metrics.registry), media_type=CONTENT_TYPE_LATEST
    )


@account_router.get("/me", name="me", response_model=schemas.PrincipalSummary)
def get_current_user(request_context: RequestContext) -> Response:
    """Return the token's user and allowed tools, the model name and the live worker count."""
    app_state, field_names = request_context.app_state, schemas.ToolSummary.model_fields
    return build_json_response(
        {
            "user": request_context.principal.user.removeprefix(TEAM_PREFIX),
            "model": app_state.model_name,
            "tools": [
                {field_name: getattr(tool, field_name) for field_name in field_names}
                for tool in app_state.get_allowed_tools(request_context.principal).values()
            ],
            "workers": len(partition_workers_by_liveness(app_state.db)[0]),
        }
    )


def create_app(app_state: AppState, *, monitoring_only: bool = False) -> FastAPI:
    """Build the application. With `monitoring_only`, omit the `/v1` routes."""
    config = app_state.settings.get_section("server", ServerConfig)
    app = FastAPI(
        title="agentkit",
        version=__version__,
        # Disabled because a browser would request these pages without the bearer token.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses={"4XX": _ERROR_RESPONSE_SPEC, 503: _ERROR_RESPONSE_SPEC},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.app_state = app_state
    app.state.executors = turns.ExecutorCache()
    app.state.admission_gate = AdmissionGate()
    app.include_router(monitoring_router)
    if not monitoring_only:
        for router in (turns.router, conversations.router, tasks.router, account_router):
            app.include_router(router, prefix=API_PREFIX)
    # FastAPI's `max_body_size` would send a non-JSON response before authentication runs.
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=config.max_body_bytes)
    app.add_middleware(AccessControlMiddleware, app_state=app_state, config=config)

    async def handle_exception(_: Request, error: Exception) -> Response:
        match error:
            case TransientError():
                return build_error_response(503, DATABASE_UNAVAILABLE_MESSAGE)
            case AgentkitError():
                return build_error_response(_HTTP_STATUS_BY_ERROR.get(type(error), 400), str(error))
            case RequestValidationError():
                first_error = error.errors()[0]
                field_path = ".".join(map(str, first_error["loc"][1:] or first_error["loc"]))
                return build_error_response(
                    422, format_single_line(f"Invalid {field_path}: {first_error['msg']}.")
                )
            case HTTPException(status_code=413):
                return build_body_limit_response(config)
            case HTTPException():
                message = f"{error.detail}. See /openapi.json."
                return build_error_response(error.status_code, message, dict(error.headers or {}))
        return build_error_response(500, INTERNAL_ERROR_MESSAGE)

    for exception_type in (AgentkitError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(exception_type, handle_exception)
    customize_openapi(app)
    return app
