"""Search, forking and deletion of conversations."""

import shutil
from dataclasses import dataclass

from agentkit.errors import AgentkitError
from agentkit.memory.keywords import KeywordIndex, extract_keywords
from agentkit.memory.transcripts import format_turn_transcript, group_by_turn
from agentkit.store import events
from agentkit.store.events import (
    JournalEntry,
    ModelReplyEvent,
    SummaryEvent,
    ToolResultEvent,
    UndoEvent,
    UserMessageEvent,
)
from agentkit.store.journal import Conversation
from agentkit.text.sanitize import format_single_line
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.direct_call import open_last_turn

MAX_COMPACTED_TURN_RESULTS = 3
# Copying these would allow a double undo, count usage twice or inherit an "always" approval.
_EVENTS_EXCLUDED_FROM_FORK = (
    events.ChangePreviewEvent,
    events.ApprovalEvent,
    events.PermissionEvent,
    events.ModelUsageEvent,
)


@dataclass(frozen=True)
class ConversationMatch:
    conversation: Conversation
    turn: int
    """1-based turn number."""
    excerpt: str


def search_conversations(ctx: Context, query: str, limit: int) -> list[ConversationMatch]:
    """Return up to `limit` conversations, newest first, where one event has every `query` word."""
    words = query.lower().split()
    if not words:
        raise AgentkitError("The search query is empty. Give at least one word.")
    matches_by_id: dict[str, ConversationMatch] = {}
    for conversation, entry in ctx.journal.search_entries(words):
        if conversation.id in matches_by_id:
            continue
        text = _get_searchable_text(entry)
        if all(word in text.lower() for word in words):
            excerpt_start = max(text.lower().find(words[0]) - 30, 0)
            turn_number = sum(
                turn <= entry.turn for turn in ctx.journal.list_turns(conversation.id)
            )
            excerpt = ("…" if excerpt_start else "") + format_single_line(text[excerpt_start:], 100)
            matches_by_id[conversation.id] = ConversationMatch(conversation, turn_number, excerpt)
            if len(matches_by_id) == limit:
                break
    return list(matches_by_id.values())


def _get_searchable_text(entry: JournalEntry) -> str:
    match entry.event:
        case UserMessageEvent(text) | ModelReplyEvent(text):
            return text
        case ToolResultEvent() as call_result:
            return " ".join(
                [str(call_result.view or call_result.message), *map(str, call_result.args.values())]
            )
    return ""


def search_compacted_turns(ctx: Context, query: str) -> list[str]:
    """Return the transcripts of this conversation's compacted turns that best match `query`."""
    summary_entry = ctx.turn and ctx.journal.find_last_entry(ctx.turn.conversation_id, SummaryEvent)
    if not (summary_entry and isinstance(summary := summary_entry.event, SummaryEvent)):
        return []
    entries = ctx.journal.list_entries(
        summary_entry.conversation, UserMessageEvent, ModelReplyEvent, ToolResultEvent, UndoEvent
    )
    transcripts = [
        format_turn_transcript(turn)
        for turn in group_by_turn(entries)
        if turn[0].turn < summary.before
    ]
    transcripts = [f"Turn {turn_number}\n{text}" for turn_number, text in enumerate(transcripts, 1)]
    index = KeywordIndex()
    for position, text in enumerate(transcripts):
        index.add_document(position, extract_keywords(text))
    scores = index.score_documents(extract_keywords(query))
    top_positions = sorted(scores, key=lambda position: -scores[position])[
        :MAX_COMPACTED_TURN_RESULTS
    ]
    return [transcripts[position][:2000] for position in top_positions]


def fork_conversation(
    ctx: Context, source: Conversation, turn_count: int | None, name: str | None
) -> Conversation:
    """Copy the first `turn_count` turns of `source`, or all if None, to a new conversation."""
    journal = ctx.journal
    turn_ids = journal.list_turns(source.id)
    if not 0 < (len(turn_ids) if turn_count is None else turn_count) <= len(turn_ids):
        raise AgentkitError(
            f"Turn {turn_count or 0} is out of range: {source.name} has {len(turn_ids)} turns."
        )
    if name and journal.find_conversation(name):
        raise AgentkitError(f"Conversation {name} already exists. Choose another name.")
    with ctx.db.begin_transaction():
        forked_conversation = journal.open_conversation(name, ctx.workspace)
        journal.copy_entries(
            source, forked_conversation, turn_ids[(turn_count or 0) - 1], _EVENTS_EXCLUDED_FROM_FORK
        )
    # Close the turn, or a pending change could be approved once in each conversation.
    with open_last_turn(ctx, forked_conversation, lambda _: None) as final_turn:
        final_turn.abort_unanswered_calls(
            f"Not done here: it belongs to the conversation {source.name}."
        )
        # The fork has no record of the applied changes, so the turn must not be resumable.
        if not (replies := final_turn.list_level_events(ModelReplyEvent)) or replies[-1].calls:
            final_turn.record_event(
                ModelReplyEvent(f"This turn was left unfinished in {source.name}.", rendered=True)
            )
    return forked_conversation


def delete_conversation(ctx: Context, conversation: Conversation) -> None:
    """Permanently delete `conversation`, its episodes and its undo backups."""
    with ctx.journal.lock_conversation(conversation.id):
        for undo_directory in (ctx.settings.home.data / "undo").glob(f"{conversation.id}-*"):
            shutil.rmtree(undo_directory)
        ctx.journal.delete_conversation(conversation)
