"""Journal queries for the changes that undo can still revert."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from agentkit.store.events import (
    ChangePreviewEvent,
    ChangeStartedEvent,
    JournalEntry,
    ToolResultEvent,
    UndoEvent,
)
from agentkit.store.turn_state import collect_tool_results
from agentkit.toolkit.approval import UNDO_TOOL_NAME
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.redaction import Redactor
from agentkit.toolkit.turn import Turn

_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class AppliedChange:
    """Change that succeeded, or that started and has an unknown outcome."""

    entry: JournalEntry
    change: ChangePreviewEvent
    tool_result: ToolResultEvent


def find_last_changes(
    ctx: Context,
    conversation_id: str | None = None,
    *,
    skip_count: int = 0,
    workspace: Path | None = None,
) -> list[AppliedChange]:
    """Return the unreverted changes of the latest turn that has any, newest first.

    Args:
        conversation_id: If set, search only this conversation.
        skip_count: Number of such turns to skip.
        workspace: Directory that the changes were made in. The default is `ctx.workspace`.
    """
    turns = iter_unreverted_turns(ctx, conversation_id, workspace or ctx.workspace)
    return next(islice(turns, skip_count, None), [])


def iter_unreverted_turns(
    ctx: Context, conversation_id: str | None, workspace: Path
) -> Iterator[list[AppliedChange]]:
    """Yield the unreverted changes of each turn in `workspace`, newest first."""
    visited_turns = set()
    for entry, change in _iter_unexpired_previews(ctx, conversation_id):
        turn_key = (entry.conversation, entry.turn)
        if turn_key not in visited_turns and change.workspace == str(workspace):
            visited_turns.add(turn_key)
            if changes := list_applied_changes(ctx, *turn_key):
                yield changes


def list_other_workspaces(ctx: Context, conversation_id: str | None) -> list[Path]:
    """Return up to three missing workspaces with unreverted changes, or else the latest one."""
    paths: list[Path] = []
    for entry, change in _iter_unexpired_previews(ctx, conversation_id):
        if (path := Path(change.workspace)) not in (*paths, ctx.workspace) and list_applied_changes(
            ctx, entry.conversation, entry.turn
        ):
            paths.append(path)
    return [path for path in paths if not path.is_dir()][:3] or paths[:1]


def _iter_unexpired_previews(
    ctx: Context, conversation_id: str | None
) -> Iterator[tuple[JournalEntry, ChangePreviewEvent]]:
    """Yield the previews within `undo_days` or with a backup, most recently started first."""
    cutoff_time = datetime.now(UTC) - timedelta(days=ctx.settings.undo_days)
    yield from _list_previews(ctx, cutoff_time, conversation_id)
    # A backup keeps the retention period that applied when it was made.
    redactor = Redactor(ctx.settings)
    for entry, change in _list_previews(ctx, _EPOCH, conversation_id):
        if entry.at < cutoff_time:
            turn = Turn(ctx.journal, entry.conversation, None, redactor, lambda _: None, [entry])
            if replace(ctx, turn=turn, call_id=change.id).backup_directory.exists():
                yield entry, change


def _list_previews(
    ctx: Context, start_time: datetime, conversation_id: str | None
) -> list[tuple[JournalEntry, ChangePreviewEvent]]:
    # A change that waited for approval was applied later than it was previewed.
    start_times = {
        (entry.conversation, entry.turn): entry.at
        for entry in ctx.journal.list_entries_since(ChangeStartedEvent, start_time, conversation_id)
    }
    entries = sorted(
        ctx.journal.list_entries_since(ChangePreviewEvent, start_time, conversation_id),
        key=lambda entry: max(entry.at, start_times.get((entry.conversation, entry.turn), _EPOCH)),
    )
    return [
        (entry, entry.event)
        for entry in reversed(entries)
        if isinstance(entry.event, ChangePreviewEvent)
    ]


def list_applied_changes(ctx: Context, conversation_id: str, turn: int) -> list[AppliedChange]:
    """Return the unreverted changes of one turn, newest first."""
    event_types = (ChangePreviewEvent, ChangeStartedEvent, ToolResultEvent, UndoEvent)
    later_entries = ctx.journal.list_entries(conversation_id, *event_types, start_sequence=turn)
    entries = [entry for entry in later_entries if entry.turn == turn]
    results_by_call_id = collect_tool_results(entries)
    started_ids = {
        entry.event.id for entry in entries if isinstance(entry.event, ChangeStartedEvent)
    }
    undo_events = [entry.event for entry in entries if isinstance(entry.event, UndoEvent)]
    attempted_ids = {event.id for event in undo_events}
    reverted_ids = {event.id for event in undo_events if event.undone}
    applied_changes = {}
    for entry in entries:
        change = entry.event
        if not isinstance(change, ChangePreviewEvent) or change.tool == UNDO_TOOL_NAME:
            continue
        result = results_by_call_id.get(change.id)
        if change.id in started_ids and (result is None or result.status == "needs_approval"):
            # The process was killed before it recorded the outcome.
            result = ToolResultEvent(change.id, change.tool, change.args, "unknown")
        # An irreversible change is reported once. Any other stays until it is reverted.
        is_finished = change.id in (reverted_ids if change.undoable else attempted_ids)
        if result and result.status in ("ok", "unknown") and not is_finished:
            applied_changes[change.id] = AppliedChange(entry, change, result)
    return list(reversed(applied_changes.values()))
