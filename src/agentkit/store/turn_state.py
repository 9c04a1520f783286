"""Reducer from a turn's journal entries to its state.

Thin clients import this module, so it must not import LangChain, pydantic or SQLAlchemy.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from agentkit.store.events import (
    ChangePreviewEvent,
    HandoffEvent,
    JournalEntry,
    ModelReplyEvent,
    ModelUsageEvent,
    ToolCall,
    ToolResultEvent,
    TurnEndedEvent,
    TurnStatus,
    UserMessageEvent,
)

if TYPE_CHECKING:
    from agentkit.store.journal import Journal

SUBAGENT_CALL_PREFIX = "agent:"
"""Prefix of the pseudo-tool name of a sub-agent task. It is invalid in a real tool name."""


@dataclass
class TurnState:
    """State of one turn, including its sub-agents, after the entries passed to `apply_entry`."""

    parent_call_id: str | None = None
    """If set, `status`, `output` and `calls` describe only the sub-agent under this call."""
    status: TurnStatus | None = None
    """Status of the last end event, or None if there is none yet."""
    output: str = ""
    """Stop reason if the turn ended with one, else the model's answer."""
    usage: list[ModelUsageEvent] = field(default_factory=list)
    requested_calls: dict[str, ToolCall] = field(default_factory=dict)
    """Tool calls by ID, in request order."""
    changes: dict[str, ChangePreviewEvent] = field(default_factory=dict)
    """Latest preview by call ID."""
    results: dict[str, ToolResultEvent] = field(default_factory=dict)
    """Latest result by call ID. Only another success supersedes a success."""
    agent_names: dict[str | None, str] = field(default_factory=dict)
    """Sub-agent names by the ID of the call that their entries are nested under."""
    _answer: str = ""

    def apply_entry(self, entry: JournalEntry) -> None:
        is_own_level = entry.parent == self.parent_call_id
        match event := entry.event:
            case ModelReplyEvent() if is_own_level or self.parent_call_id is None:
                self.requested_calls |= {call.id: call for call in event.calls}
                if is_own_level and not event.calls:
                    self.output = self._answer = event.text
            case ModelUsageEvent():
                self.usage.append(event)
            case ChangePreviewEvent():
                self.changes[event.id] = event
            case ToolResultEvent() if _is_superseding_result(event, self.results.get(event.id)):
                self.results[event.id] = event
            case HandoffEvent():
                self.agent_names.setdefault(entry.parent, event.recipient)
            case TurnEndedEvent() if is_own_level:
                self.status, self.output = event.status, event.message or self._answer

    @property
    def calls(self) -> list[ToolResultEvent]:
        """Results of the tool calls in request order, without the sub-agent pseudo-calls."""
        return [
            self.results[call.id]
            for call in self.requested_calls.values()
            if call.id in self.results and not call.tool.startswith(SUBAGENT_CALL_PREFIX)
        ]

    @property
    def pending_changes(self) -> list[ChangePreviewEvent]:
        """Latest preview of each change that is pending approval."""
        return [
            change
            for change in self.changes.values()
            if self._has_status(change.id, "needs_approval")
        ]

    def _has_status(self, call_id: str, status: str) -> bool:
        return call_id in self.results and self.results[call_id].status == status


def reduce_turn(entries: Iterable[JournalEntry], parent_call_id: str | None = None) -> TurnState:
    """Return the state after `entries`, which all belong to one turn."""
    state = TurnState(parent_call_id)
    for entry in entries:
        state.apply_entry(entry)
    return state


def collect_tool_results(entries: Iterable[JournalEntry]) -> dict[str, ToolResultEvent]:
    """Return `reduce_turn(entries).results`, without the cost of the other fields."""
    results: dict[str, ToolResultEvent] = {}
    for entry in entries:
        event = entry.event
        if isinstance(event, ToolResultEvent) and _is_superseding_result(
            event, results.get(event.id)
        ):
            results[event.id] = event
    return results


def _is_superseding_result(
    result: ToolResultEvent, previous_result: ToolResultEvent | None
) -> bool:
    return previous_result is None or previous_result.status != "ok" or result.status == "ok"


def load_last_turn(journal: Journal, conversation_id: str) -> TurnState:
    """Return the state of the conversation's last turn, without acquiring its lock."""
    last_message = journal.find_last_entry(conversation_id, UserMessageEvent)
    if last_message is None:
        return TurnState()
    entries = journal.list_entries(conversation_id, start_sequence=last_message.turn)
    return reduce_turn(entry for entry in entries if entry.turn == last_message.turn)
