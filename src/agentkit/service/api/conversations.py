"""Routes that read and delete conversations, revoke permissions and undo changes."""

from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response

from agentkit.memory import conversations
from agentkit.service.api import schemas
from agentkit.service.api.dependencies import RequestContext, build_json_response
from agentkit.service.principals import ConflictError, NotFoundError
from agentkit.service.wire_format import serialize_entry
from agentkit.store.events import UndoEvent
from agentkit.store.journal import Conversation
from agentkit.store.turn_state import load_last_turn
from agentkit.toolkit.approval import list_granted_tools
from agentkit.toolkit.change_history import find_last_changes, iter_unreverted_turns
from agentkit.toolkit.direct_call import revoke_tool_permission
from agentkit.toolkit.undo import revert_changes

router = APIRouter(tags=["conversations"])
NamePathParam = Annotated[str, Path(**schemas.NAME_CONSTRAINTS)]
NameQueryParam = Annotated[str, Query(**schemas.NAME_CONSTRAINTS)]
OptionalNameQueryParam = Annotated[str | None, Query(**schemas.NAME_CONSTRAINTS)]


@router.get("/conversations", response_model=list[schemas.ConversationSummary])
def list_conversations(
    request_context: RequestContext,
    limit: Annotated[int, Query(ge=1, le=1000)] = 20,
    name: OptionalNameQueryParam = None,
) -> Response:
    """List up to `limit` conversations, newest first, or only the one named `name`."""
    journal = request_context.ctx.journal
    conversations = (
        filter(None, [journal.find_conversation(name)])
        if name
        else journal.list_conversations(limit)
    )
    return build_json_response([*map(_summarize_conversation, conversations)])


@router.get("/conversations/{name:path}", response_model=schemas.ConversationDetails)
def get_conversation(
    name: NamePathParam,
    request_context: RequestContext,
    start: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> Response:
    """Return a conversation with its journal entries, starting at sequence number `start`."""
    journal, conversation = request_context.ctx.journal, request_context.get_conversation(name)
    details = {
        "entries": [
            *map(serialize_entry, journal.list_entries(conversation.id, start_sequence=start))
        ],
        "waiting": load_last_turn(journal, conversation.id).pending_changes,
        "permissions": list_granted_tools(journal, conversation.id),
    }
    return build_json_response(_summarize_conversation(conversation) | details)


@router.delete("/conversations/{name:path}", status_code=204)
def delete_conversation(name: NamePathParam, request_context: RequestContext) -> None:
    """Delete a conversation permanently. Its changes remain applied and cannot be undone."""
    conversations.delete_conversation(request_context.ctx, request_context.get_conversation(name))


@router.delete("/permissions", response_model=list[str])
def revoke_permission(
    conversation: NameQueryParam, tool: NameQueryParam, request_context: RequestContext
) -> Response:
    """Revoke the "always" approval of `tool` in `conversation`. Return the tools still approved."""
    target_conversation = request_context.get_conversation(conversation)
    if tool not in list_granted_tools(request_context.ctx.journal, target_conversation.id):
        raise NotFoundError(f"{tool} has no 'always' approval in conversation {conversation}.")
    revoke_tool_permission(request_context.ctx, target_conversation, tool)
    return build_json_response(
        list_granted_tools(request_context.ctx.journal, target_conversation.id)
    )


@router.get("/undo", response_model=schemas.UndoableChanges)
def preview_undo(
    request_context: RequestContext, conversation: OptionalNameQueryParam = None
) -> Response:
    """List the changes of the user's most recent turn that applied any, newest first."""
    return preview_earlier_undo(0, request_context, conversation)


@router.get("/undo/{skip_count}", response_model=schemas.UndoableChanges)
def preview_earlier_undo(
    skip_count: Annotated[int, Path(ge=0, le=1_000_000)],
    request_context: RequestContext,
    conversation: OptionalNameQueryParam = None,
) -> Response:
    """List the changes of the turn before the `skip_count` most recent turns that applied any."""
    ctx = request_context.ctx
    conversation_id = conversation and request_context.get_conversation(conversation).id
    change_records = find_last_changes(ctx, conversation_id, skip_count=skip_count)
    return build_json_response(
        {
            "conversation_id": change_records[0].entry.conversation if change_records else None,
            "changes": [record.change for record in change_records],
            "days": ctx.settings.undo_days,
        }
    )


@router.post("/undo", response_model=list[UndoEvent])
def undo_changes(body: schemas.UndoRequest, request_context: RequestContext) -> Response:
    """Undo the changes that `GET /undo` listed, or none of them if one has a conflict."""
    ctx = request_context.ctx
    turns = iter_unreverted_turns(ctx, body.conversation_id, ctx.workspace)
    for change_records in islice(turns, None if body.allow_earlier_turn else 1):
        if [record.change.id for record in change_records] == body.calls:
            break
    else:
        raise ConflictError("`calls` does not match your most recent changes. List them again.")
    if not set(body.only or ()) <= set(body.calls):
        raise ConflictError("`only` contains an id that is not in `calls`.")
    request_context.principal.require_tools(record.change.tool for record in change_records)
    tools = request_context.app_state.get_allowed_tools(request_context.principal)
    return build_json_response(revert_changes(ctx, tools, change_records, body.only))


def _summarize_conversation(conversation: Conversation) -> dict[str, Any]:
    updated_at = conversation.updated.isoformat()
    return {"name": conversation.name, "title": conversation.title, "updated": updated_at}
