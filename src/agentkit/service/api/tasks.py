"""Routes for background tasks."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from agentkit.service.api import schemas
from agentkit.service.api.dependencies import RequestContext, build_json_response
from agentkit.service.deadlines import parse_deadline
from agentkit.service.tasks import TaskRequest, TaskStatus

router = APIRouter(prefix="/tasks", tags=["tasks"])


@router.post("", response_model=schemas.TaskSummary, status_code=202)
def submit_task(body: schemas.TaskRequest, request_context: RequestContext) -> Response:
    """Enqueue a message as a background task."""
    deadline = parse_deadline(body.deadline, request_context.ctx.now)
    task_request = TaskRequest(**body.model_dump(exclude={"deadline"}), deadline=deadline)
    return build_json_response(
        request_context.app_state.task_store.submit_task(
            request_context.principal, task_request
        ).to_summary(),
        202,
    )


@router.get("", response_model=list[schemas.TaskSummary])
def list_tasks(
    request_context: RequestContext,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
    status: TaskStatus | None = None,
) -> Response:
    """List up to `limit` of the user's tasks, newest first, optionally filtered by `status`."""
    return build_json_response(
        [
            task.to_summary()
            for task in request_context.app_state.task_store.list_tasks(
                request_context.principal, limit, status
            )
        ]
    )


@router.get("/{id}", response_model=schemas.TaskDetails)
def get_task(id: str, request_context: RequestContext) -> Response:
    """Return a task with its tool calls and pending changes."""
    task_store = request_context.app_state.task_store
    return build_json_response(
        task_store.get_details(task_store.get_task(request_context.principal, id))
    )


@router.post("/{id}/approve", response_model=schemas.TaskSummary)
def approve_task(
    id: str, request_context: RequestContext, body: schemas.TaskApproval | None = None
) -> Response:
    """Approve a task's pending changes and requeue it."""
    call_ids = body.calls if body else None
    return build_json_response(
        request_context.app_state.task_store.approve_task(
            request_context.principal, id, call_ids
        ).to_summary()
    )


@router.post("/{id}/cancel", response_model=schemas.TaskSummary)
def cancel_task(id: str, request_context: RequestContext) -> Response:
    """Cancel a task. Its applied changes remain and can be undone."""
    return build_json_response(
        request_context.app_state.task_store.cancel_task(request_context.principal, id).to_summary()
    )
