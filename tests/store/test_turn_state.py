"""Tests of the reducer from journal entries to a turn's state."""

from datetime import UTC, datetime

from agentkit.store.events import (
    ChangePreviewEvent,
    JournalEntry,
    ModelReplyEvent,
    ModelUsageEvent,
    ToolCall,
    ToolResultEvent,
    TurnEndedEvent,
)
from agentkit.store.turn_state import reduce_turn


def build_entries(*events, parent=None):
    return [JournalEntry(event, "c", 0, 1, datetime.now(UTC), parent) for event in events]


def build_reply(*call_ids, tool="write"):
    return ModelReplyEvent(calls=[ToolCall(call_id, tool, {}) for call_id in call_ids])


def build_result(call_id, status="ok"):
    return ToolResultEvent(call_id, "write", {}, status)


def test_calls_are_in_request_order_and_failure_does_not_supersede_success():
    state = reduce_turn(
        build_entries(
            build_reply("a", "b", "c"),
            build_result("b", "unknown"),
            build_result("b"),
            build_result("a"),
            build_result("a", "error"),
        )
    )
    assert (state.status, state.calls) == (None, [build_result("a"), build_result("b")])


def test_resumed_turn_clears_pending_changes_and_stop_reason():
    first_preview, edited_preview = (
        ChangePreviewEvent("a", "write", {}, {}, preview, "/") for preview in ("first", "edited")
    )
    entries = build_entries(
        build_reply("a"),
        first_preview,
        edited_preview,
        build_result("a", "needs_approval"),
        TurnEndedEvent("needs_approval", "Waiting."),
    )
    state = reduce_turn(entries)
    assert (state.output, state.pending_changes) == ("Waiting.", [edited_preview])
    for entry in build_entries(build_result("a"), ModelReplyEvent("Done."), TurnEndedEvent("done")):
        state.apply_entry(entry)
    assert (state.status, state.output, state.pending_changes) == ("done", "Done.", [])


def test_subagent_adds_calls_and_usage_but_not_status_or_output():
    usage = ModelUsageEvent("model", 10, 1)
    nested_events = build_reply("b"), build_result("b"), usage, TurnEndedEvent("limit", "Stopped.")
    entries = [
        *build_entries(build_reply("a"), build_result("a"), build_reply("task", tool="agent:x")),
        *build_entries(*nested_events, parent="task"),
        *build_entries(build_result("task")),
    ]
    state, nested_state = reduce_turn(entries), reduce_turn(entries, "task")
    assert (state.status, state.output, state.usage) == (None, "", [usage])
    assert state.calls == [build_result("a"), build_result("b")]
    assert (nested_state.status, nested_state.calls) == ("limit", [build_result("b")])
