"""Detection of facts that derive from files or tool results instead of user messages."""

import json

from agentkit.memory.keywords import extract_keywords
from agentkit.store.events import MemoryRecallEvent, ToolResultEvent, UserMessageEvent
from agentkit.toolkit.contexts import Context

MAX_LOOKBACK_EVENTS = 2000
MEMORY_TOOLS = ("remember", "recall", "forget")


def is_from_untrusted_source(ctx: Context, fact: str) -> bool:
    """Return whether `fact` has keywords found in files or tool results but in no user message."""
    if not (turn := ctx.turn) or not turn.entries:
        return False
    first_entry = turn.entries[0]
    if (
        isinstance(first_entry.event, UserMessageEvent)
        and first_entry.event.direct
        and ctx.tool_name in first_entry.event.text
    ):
        return False
    fact_keywords = extract_keywords(fact)
    non_user_keywords = set(fact_keywords)
    untrusted_texts: list[str] = []
    start_sequence = first_entry.sequence - MAX_LOOKBACK_EVENTS
    for entry in ctx.journal.list_entries(
        turn.conversation_id,
        UserMessageEvent,
        ToolResultEvent,
        MemoryRecallEvent,
        start_sequence=start_sequence,
    ):
        if isinstance(event := entry.event, UserMessageEvent) and entry.parent is None:
            non_user_keywords -= extract_keywords(event.text)
            untrusted_texts += event.attachments.values()
        elif isinstance(event, MemoryRecallEvent):
            # These paragraphs of a small model's context quote files.
            paragraphs = event.notes.split("\n\n")
            untrusted_texts += [text for text in paragraphs if text.startswith(("From ", "Table "))]
        elif isinstance(event, ToolResultEvent) and event.tool not in MEMORY_TOOLS:
            untrusted_texts += [json.dumps(event.result, ensure_ascii=False), event.message]
    untrusted_text = "\n".join(untrusted_texts).lower()
    untrusted_count = sum(word in untrusted_text for word in non_user_keywords)
    return untrusted_count >= (2 if len(fact_keywords) > 2 else 1)
