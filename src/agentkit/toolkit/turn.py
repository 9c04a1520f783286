"""Journal writer for one turn, and queries on the status of its tool calls."""

import copy
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from agentkit.store.events import (
    ChangePreviewEvent,
    ChangeStartedEvent,
    EphemeralEvent,
    Event,
    JournalEntry,
    ModelReplyEvent,
    ToolCall,
    ToolResultEvent,
    decode_event,
    encode_event,
)
from agentkit.store.turn_state import collect_tool_results

if TYPE_CHECKING:
    from agentkit.store.journal import Journal
    from agentkit.toolkit.redaction import Redactor

EventListener = Callable[[JournalEntry | EphemeralEvent], None]


class Stopwatch:
    """Elapsed time of a turn, excluding waits for user input or downloads."""

    def __init__(self) -> None:
        self._start_time = time.monotonic()
        self._pause_depth = 0
        self._paused_at = 0.0

    @property
    def elapsed_seconds(self) -> float:
        return (self._paused_at if self._pause_depth else time.monotonic()) - self._start_time

    @contextmanager
    def pause_timing(self) -> Iterator[None]:
        if not self._pause_depth:
            self._paused_at = time.monotonic()
        self._pause_depth += 1
        try:
            yield
        finally:
            self._pause_depth -= 1
            if not self._pause_depth:
                self._start_time += time.monotonic() - self._paused_at


@dataclass
class Turn:
    journal: Journal
    conversation_id: str
    epoch: int | None
    redact: Redactor
    listener: EventListener
    entries: list[JournalEntry] = field(default_factory=list)
    """All entries of the turn so far, including those nested under its calls."""
    parent_call_id: str | None = None
    stopwatch: Stopwatch = field(default_factory=Stopwatch)

    def nest_under_call(self, call_id: str) -> Turn:
        """Return a shallow copy of this turn that records events as children of `call_id`."""
        nested_turn = copy.copy(self)
        nested_turn.parent_call_id = call_id
        return nested_turn

    def record_event[E: Event](self, event: E, *, durable: bool = False) -> E:
        """Store `event`, notify the listener, and return the event with its secrets redacted."""
        entry = self.store_event(event, durable=durable)
        self.emit_entry(entry)
        return entry.event  # type: ignore[return-value]

    def store_event(
        self, event: Event, *, durable: bool = False, skip_epoch_check: bool = False
    ) -> JournalEntry:
        """Store `event` without notifying the listener, for a transaction that may roll back.

        Args:
            durable: Sync the commit to disk.
            skip_epoch_check: Store the event even if another turn has started, because it records
                a side effect that has already occurred.
        """
        event_json = encode_event(event)
        # A lone surrogate (from an undecodable file name) cannot be encoded as UTF-8.
        redacted_json = (
            self.redact.redact_event(event, event_json).encode(errors="replace").decode()
        )
        if redacted_json != event_json:
            event = decode_event(event.serialized_name, redacted_json)
        return self.journal.append_event(
            self.conversation_id,
            event,
            redacted_json,
            turn=self.entries[0].turn if self.entries else None,
            parent=self.parent_call_id,
            epoch=None if skip_epoch_check else self.epoch,
            durable=durable,
        )

    def emit_entry(self, entry: JournalEntry) -> None:
        self.entries.append(entry)
        self.listener(entry)

    def emit_ephemeral_event(self, event: EphemeralEvent) -> None:
        self.listener(event)

    def list_all_events[E: Event](self, event_type: type[E]) -> list[E]:
        """Return the events of `event_type`, including nested ones."""
        return [entry.event for entry in self.entries if isinstance(entry.event, event_type)]

    def list_level_events[E: Event](self, event_type: type[E]) -> list[E]:
        """Return the events of `event_type` at this nesting level."""
        level_events = (
            entry.event for entry in self.entries if entry.parent == self.parent_call_id
        )
        return [event for event in level_events if isinstance(event, event_type)]

    def list_unanswered_calls(self) -> list[ToolCall]:
        """Return the calls at this nesting level that have no result or are pending approval."""
        results_by_call_id = collect_tool_results(self.entries)
        calls = (call for reply in self.list_level_events(ModelReplyEvent) for call in reply.calls)
        return [
            call
            for call in calls
            if call.id not in results_by_call_id
            or results_by_call_id[call.id].status == "needs_approval"
        ]

    def format_pending_previews(self) -> str:
        """Join the previews of the changes at this nesting level that are pending approval."""
        results_by_call_id = collect_tool_results(self.entries)
        return "; ".join(
            results_by_call_id[call.id].message for call in self.list_unanswered_calls()
        )

    def abort_unanswered_calls(self, reason: str) -> None:
        """Record a result with `reason` for each unanswered call, as model APIs require one."""
        # Innermost first, so that a call's result can list the changes of its sub-agents.
        for parent_call_id in reversed(dict.fromkeys(entry.parent for entry in self.entries)):
            level_turn = self.nest_under_call(parent_call_id) if parent_call_id else self
            for call in level_turn.list_unanswered_calls():
                message = " ".join([reason, *self._describe_nested_changes(call.id)])
                if ChangeStartedEvent(call.id) in self.list_all_events(ChangeStartedEvent):
                    level_turn.record_event(build_interrupted_result(call))
                elif pending_result := collect_tool_results(self.entries).get(call.id):
                    level_turn.record_event(
                        replace(pending_result, status="denied", message=message)
                    )
                else:
                    level_turn.record_event(
                        ToolResultEvent(call.id, call.tool, call.args, "error", message=message)
                    )

    def _describe_nested_changes(self, call_id: str) -> Iterator[str]:
        results_by_call_id, subtree_call_ids = collect_tool_results(self.entries), {call_id}
        for entry in (entry for entry in self.entries if entry.parent in subtree_call_ids):
            if isinstance(entry.event, ModelReplyEvent):
                subtree_call_ids.update(call.id for call in entry.event.calls)
        nested_changes = {
            event.id: event
            for event in self.list_all_events(ChangePreviewEvent)
            if event.id in subtree_call_ids - {call_id}
        }
        for change in nested_changes.values():
            if (result := results_by_call_id.get(change.id)) and result.status in ("ok", "unknown"):
                label = "done" if result.status == "ok" else "started, with an unknown outcome"
                description = result.view.text if result.view else change.preview
                yield f"Before that, this was {label}: {description}"


def build_interrupted_result(call: ToolCall, cause: str = "was interrupted") -> ToolResultEvent:
    message = (
        f"Outcome unknown: {call.tool} {cause}, and may have happened. Check before repeating it."
    )
    return ToolResultEvent(call.id, call.tool, call.args, "unknown", message=message)
