"""Routes that start a turn, resume one, or submit an approval decision."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from fastapi import APIRouter, Response

from agentkit.agent.executor import AgentExecutor
from agentkit.agent.result import TurnResult
from agentkit.errors import build_unknown_name_error
from agentkit.service.api import schemas
from agentkit.service.api.dependencies import RequestContext, build_json_response
from agentkit.service.api.sse import MEDIA_TYPE, TurnStream
from agentkit.service.principals import ConflictError
from agentkit.store.events import ChangePreviewEvent, EphemeralEvent, JournalEntry
from agentkit.store.journal import Conversation
from agentkit.store.turn_state import load_last_turn
from agentkit.toolkit.approval import ApprovalPolicy, Decision, compute_preview_digest
from agentkit.toolkit.turn import EventListener, Turn

MAX_CACHED_EXECUTORS = 256
ExecutorCache = OrderedDict[tuple[str | None, str], AgentExecutor]
"""LRU cache of idle executors by token and conversation id. A hit reads only new entries."""

router = APIRouter(tags=["turns"])
_TURN_ROUTE_OPTIONS: dict[str, Any] = {
    "response_model": schemas.TurnResult,
    "responses": {
        200: {
            "description": f"The turn's result or, with `Accept: {MEDIA_TYPE}`, its event stream.",
            "content": {MEDIA_TYPE: {"schema": {"type": "string"}}},
        }
    },
}


@dataclass(frozen=True)
class _RequestApprovals(ApprovalPolicy):
    """Approval policy that first applies the request's `decisions`, keyed by preview digest."""

    decisions: dict[str, Decision] = field(default_factory=dict)

    async def request_decision(self, change: ChangePreviewEvent, turn: Turn) -> Decision | None:
        # A decision is consumed once: edited arguments produce a preview that needs a new one.
        decision = self.decisions.pop(compute_preview_digest([change]), None)
        return decision or await super().request_decision(change, turn)


@router.post("/turns", **_TURN_ROUTE_OPTIONS)
async def send_message(body: schemas.MessageRequest, request_context: RequestContext) -> Response:
    """Run a turn for a message. Respond with 409 if the conversation has a running turn."""
    approvals = _build_approvals(request_context, body)
    conversation = request_context.ctx.journal.open_conversation(
        body.conversation, request_context.ctx.workspace
    )
    return await _run_turn_and_respond(
        request_context,
        conversation,
        body,
        lambda executor, listener: executor.run_turn(
            body.text, body.attachments, approvals, listener
        ),
    )


@router.post("/resume", **_TURN_ROUTE_OPTIONS)
async def resume_turn(body: schemas.ResumeRequest, request_context: RequestContext) -> Response:
    """Resume a turn that was interrupted or is pending approval."""
    approvals, conversation = (
        _build_approvals(request_context, body),
        request_context.get_conversation(body.conversation),
    )
    _authorize_pending_changes(request_context, conversation)
    return await _run_turn_and_respond(
        request_context,
        conversation,
        body,
        lambda executor, listener: executor.resume_turn(
            approvals, listener, approve_waiting=body.approve_waiting, preview_digest=body.preview
        ),
    )


@router.post("/approvals", **_TURN_ROUTE_OPTIONS)
async def answer_change(body: schemas.ApprovalRequest, request_context: RequestContext) -> Response:
    """Approve, deny or edit a pending change, then resume its turn."""
    approvals, conversation = (
        _build_approvals(request_context, body),
        request_context.get_conversation(body.conversation),
    )
    digests_by_call_id = {
        change.id: compute_preview_digest([change])
        for change in _authorize_pending_changes(request_context, conversation)
    }
    digest = digests_by_call_id.get(body.call)
    if digest is None or body.preview not in (None, digest):
        raise ConflictError(
            f"call={body.call[:80]!r} is not pending approval with that preview. "
            "Reload the conversation."
        )
    approvals.decisions[digest] = Decision(body.approved, body.reason, body.args, body.always)
    return await _run_turn_and_respond(
        request_context,
        conversation,
        body,
        lambda executor, listener: executor.resume_turn(approvals, listener),
    )


def _build_approvals(
    request_context: RequestContext, body: schemas.TurnOptions
) -> _RequestApprovals:
    tools = request_context.app_state.get_allowed_tools(request_context.principal)
    for name in body.allow:
        if name not in tools:
            raise build_unknown_name_error("tool", name, tools)
    return _RequestApprovals(auto_approve=body.yes, allowed_tools=body.allow)


def _authorize_pending_changes(
    request_context: RequestContext, conversation: Conversation
) -> list[ChangePreviewEvent]:
    """Return the pending changes of `conversation`.

    Raises:
        ForbiddenError: If the token does not allow a change's tool. Resuming would fail that call.
    """
    changes = load_last_turn(request_context.ctx.journal, conversation.id).pending_changes
    request_context.principal.require_tools(change.tool for change in changes)
    return changes


async def _run_turn_and_respond(
    request_context: RequestContext,
    conversation: Conversation,
    body: schemas.TurnOptions,
    invoke_executor: Callable[[AgentExecutor, EventListener], Awaitable[TurnResult]],
) -> Response:
    app_state, cache_key = (
        request_context.app_state,
        (request_context.principal.token_id, conversation.id),
    )
    executor_cache: ExecutorCache = request_context.request.app.state.executors

    async def run_turn(client_listener: EventListener) -> dict[str, Any]:
        metrics_listener = app_state.metrics.create_turn_listener()

        def handle_event(event: JournalEntry | EphemeralEvent) -> None:
            metrics_listener(event)
            client_listener(event)

        executor = executor_cache.pop(cache_key, None) or app_state.create_executor(
            request_context.principal, conversation.name
        )
        iteration_limit = app_state.settings.max_iterations
        executor.max_iterations = min(body.max_iterations or iteration_limit, iteration_limit)
        result = await invoke_executor(executor, handle_event)
        executor_cache[cache_key] = executor
        if len(executor_cache) > MAX_CACHED_EXECUTORS:
            executor_cache.popitem(last=False)
        needs_approval = result.status == "needs_approval"
        return result.to_dict() | {
            "waiting": _authorize_pending_changes(request_context, conversation)
            if needs_approval
            else []
        }

    await request_context.request.app.state.admission_gate.wait_for_admission()
    if MEDIA_TYPE in request_context.request.headers.get("accept", ""):
        return await TurnStream(
            {"conversation": conversation.name, "model": app_state.model_name}, run_turn
        ).wait_until_started()
    return build_json_response(await run_turn(lambda _: None))
