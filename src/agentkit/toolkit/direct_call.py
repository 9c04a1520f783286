"""Conversation locking for a turn, and direct tool calls that involve no model."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from agentkit.store.events import (
    ModelReplyEvent,
    PermissionEvent,
    ToolCall,
    ToolResultEvent,
    TurnEndedEvent,
    UserMessageEvent,
)
from agentkit.store.journal import Conversation
from agentkit.toolkit.approval import ApprovalPolicy
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.redaction import Redactor
from agentkit.toolkit.turn import EventListener, Turn

if TYPE_CHECKING:
    from agentkit.toolkit.tools import Tool


@contextmanager
def open_last_turn(
    ctx: Context, conversation: Conversation, listener: EventListener
) -> Iterator[Turn]:
    """Lock `conversation` and yield its latest turn, loaded from the journal."""
    journal = ctx.journal
    with journal.lock_conversation(conversation.id) as epoch:
        last_message_entry = journal.find_last_entry(conversation.id, UserMessageEvent)
        entries = (
            journal.list_entries(conversation.id, start_sequence=last_message_entry.turn)
            if last_message_entry
            else []
        )
        turn_entries = [
            entry
            for entry in entries
            if last_message_entry and entry.turn == last_message_entry.turn
        ]
        yield Turn(journal, conversation.id, epoch, Redactor(ctx.settings), listener, turn_entries)


@contextmanager
def open_new_turn(
    ctx: Context, conversation: Conversation, listener: EventListener
) -> Iterator[Turn]:
    """Lock `conversation`, abort its last turn's unanswered calls, and yield an empty turn."""
    with open_last_turn(ctx, conversation, listener) as previous_turn:
        previous_turn.abort_unanswered_calls("Not done: the user started a new turn.")
        yield Turn(
            previous_turn.journal,
            previous_turn.conversation_id,
            previous_turn.epoch,
            previous_turn.redact,
            listener,
        )


def revoke_tool_permission(ctx: Context, conversation: Conversation, tool_name: str) -> None:
    """Revoke the "always" approval of `tool_name` in `conversation`."""
    with open_last_turn(ctx, conversation, lambda _: None) as turn:
        turn.record_event(PermissionEvent(tool_name, granted=False))


async def call_tool(
    ctx: Context,
    tools: Mapping[str, Tool],
    name: str,
    args: Mapping[str, Any],
    approvals: ApprovalPolicy,
    conversation: Conversation | None = None,
    listener: EventListener = lambda _: None,
) -> ToolResultEvent:
    """Run tool `name` in a separate turn, so that the call can be resumed, traced and undone."""
    # The runner imports LangChain, which forking or deleting a conversation does not need.
    from agentkit.toolkit.runner import ToolRunner

    conversation = conversation or ctx.journal.open_conversation(None, ctx.workspace)
    with open_new_turn(ctx, conversation, listener) as turn:
        call = ToolCall(f"call_{secrets.token_hex(6)}", name, args)
        turn.record_event(UserMessageEvent(f"call {name}", str(ctx.workspace), direct=True))
        turn.record_event(ModelReplyEvent(calls=[call], rendered=True))
        result = await ToolRunner(ctx, turn, tools, approvals).run_call(call)
        turn.record_event(
            TurnEndedEvent("needs_approval" if result.status == "needs_approval" else "done")
        )
    return result
