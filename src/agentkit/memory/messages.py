"""Conversion of a turn's journal entries to LangChain messages."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from agentkit.store.events import (
    ChangePreviewEvent,
    JournalEntry,
    MemoryRecallEvent,
    ModelReplyEvent,
    ToolResultEvent,
    UndoEvent,
    UserMessageEvent,
)
from agentkit.store.turn_state import collect_tool_results
from agentkit.text.sanitize import estimate_tokens
from agentkit.toolkit.pagination import format_first_page, truncate_to_page

PLAN_KEY = "plan"
"""The key in `ModelReplyEvent.extra` under which constrained calling keeps its intent and plan."""


@dataclass(frozen=True)
class MessageParts:
    """Components of a user message, for calling formats that arrange them differently."""

    text: str
    attachments: Sequence[str]
    notes: str
    facts: Sequence[str]


@dataclass(frozen=True)
class ResultParts:
    """A tool message before it is serialized."""

    call_result: ToolResultEvent
    note: str
    """Annotation stating that the call was undone or that the user edited its arguments."""


def build_messages(
    entries: Sequence[JournalEntry], page_characters: int, parent_call_id: str | None = None
) -> list[BaseMessage]:
    """Return the messages for the `entries` whose parent is `parent_call_id`.

    Every tool call is followed by its result, truncated to `page_characters`. A call with no
    recorded result gets an error placeholder.
    """
    events = [entry.event for entry in entries if entry.parent == parent_call_id]
    recall_event = next(
        (candidate for candidate in events if isinstance(candidate, MemoryRecallEvent)),
        MemoryRecallEvent({}, [], ""),
    )
    results_by_id = collect_tool_results(entries)
    undone_call_ids = {
        entry.event.id
        for entry in entries
        if isinstance(entry.event, UndoEvent) and entry.event.undone
    }
    changes = [entry.event for entry in entries if isinstance(entry.event, ChangePreviewEvent)]
    messages: list[BaseMessage] = []
    for event in events:
        if isinstance(event, UserMessageEvent):
            messages.append(_build_human_message(event, page_characters, recall_event))
        elif isinstance(event, ModelReplyEvent):
            messages.append(_build_ai_message(event, page_characters))
            for call in event.calls:
                placeholder_result = ToolResultEvent(
                    call.id, call.tool, call.args, "error", message="Not run."
                )
                call_result = results_by_id.get(call.id, placeholder_result)
                note = "\n[The user has since undone this.]" if call.id in undone_call_ids else ""
                if (
                    len(previews := [candidate for candidate in changes if candidate.id == call.id])
                    > 1
                ):
                    edited_args = json.dumps(previews[-1].args, ensure_ascii=False)[
                        :page_characters
                    ]
                    note += f"\n[The user changed the arguments to {edited_args}.]"
                text = format_first_page(call_result, page_characters) + note
                parts = ResultParts(call_result, note)
                message = ToolMessage(text, tool_call_id=call.id, artifact=parts)
                message.status = "error" if call_result.status in ("error", "denied") else "success"
                messages.append(message)
    return messages


def estimate_message_tokens(messages: Sequence[BaseMessage]) -> int:
    """Return the estimated token count of `messages`."""
    return sum(
        estimate_tokens(f"{message.content}{getattr(message, 'tool_calls', '') or ''}") + 4
        for message in messages
    )


def _build_human_message(
    message: UserMessageEvent, page_characters: int, recall_event: MemoryRecallEvent
) -> HumanMessage:
    attachment_blocks = [
        "<attachment"
        f' name="{name}">\n{truncate_to_page(name, text, page_characters)}\n</attachment>'
        for name, text in message.attachments.items()
    ]
    content = "\n\n".join(
        filter(None, (message.text, *attachment_blocks, message.notes, recall_event.notes))
    )
    parts = MessageParts(
        message.text, attachment_blocks, recall_event.notes, [*recall_event.facts.values()]
    )
    return HumanMessage(content, additional_kwargs={"parts": parts})


def _build_ai_message(reply: ModelReplyEvent, page_characters: int) -> AIMessage:
    call_extras = {str(index): call.extra for index, call in enumerate(reply.calls) if call.extra}
    return AIMessage(
        reply.text[:page_characters] if reply.rendered else reply.text,
        tool_calls=[
            {"id": call.id, "name": call.tool, "args": dict(call.args)} for call in reply.calls
        ],
        additional_kwargs={**reply.extra, "model": reply.model, "calls": call_extras},
    )
