"""The result of a turn, as returned by `invoke` and printed by `--json`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agentkit.store.events import ChangePreviewEvent, ModelUsageEvent, ToolResultEvent, TurnStatus
from agentkit.store.turn_state import reduce_turn
from agentkit.text.sanitize import format_single_line
from agentkit.toolkit.turn import Turn


@dataclass(frozen=True)
class TurnResult:
    status: TurnStatus
    output: str
    conversation: str
    calls: Sequence[ToolResultEvent] = ()
    usage: Sequence[ModelUsageEvent] = ()
    is_transient: bool = False
    """Whether the failure is transient, so that resuming the turn later may succeed."""
    pending_changes: Sequence[ChangePreviewEvent] = ()

    @classmethod
    def from_turn(cls, turn: Turn, conversation: str, *, is_transient: bool = False) -> TurnResult:
        """Reduce the entries of `turn`. A turn with no end event has the status "interrupted"."""
        state = reduce_turn(turn.entries)
        status = state.status or "interrupted"
        pending_changes = state.pending_changes if status == "needs_approval" else []
        return cls(
            status,
            state.output,
            conversation,
            state.calls,
            state.usage,
            is_transient,
            pending_changes,
        )

    def to_dict(self) -> dict[str, Any]:
        waiting = [vars(change) for change in self.pending_changes]
        return {
            "status": self.status,
            "output": self.output,
            "conversation": self.conversation,
            "calls": [call.to_summary() for call in self.calls],
            "usage": {
                "model_calls": len(self.usage),
                "input_tokens": sum(usage.input_tokens for usage in self.usage),
                "output_tokens": sum(usage.output_tokens for usage in self.usage),
            },
        } | ({"waiting": waiting} if waiting else {})


def format_call_result(call_result: ToolResultEvent) -> str:
    return str(call_result.view) if call_result.view else call_result.message


def format_stop_report(turn: Turn, reason: str) -> str:
    """Return `reason` followed by the completed, failed and unknown calls of `turn`."""
    state = reduce_turn(turn.entries, turn.parent_call_id)
    calls = [call for call in state.calls if not call.repeat]
    result_texts = [call.view.text if call.view else "" for call in calls if call.status == "ok"]
    tool_names = [call.tool for call in calls if call.status == "ok"]
    lines = [
        f"Done: {tool_name}: {format_single_line(text, 160)}"
        for tool_name, text in zip(tool_names, result_texts, strict=True)
    ]
    lines = lines or ["Nothing was done."]
    for call in calls:
        if call.status != "ok":
            label = "Unknown" if call.status == "unknown" else "Not done"
            lines.append(f"{label}: {call.tool}: {format_single_line(call.message, 160)}")
    return "\n".join(
        [reason, *dict.fromkeys(lines), "Anything else that you asked for is not done."]
    )
