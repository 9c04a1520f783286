"""Formatting of turn events as a text trace (`-v`, `agentkit trace`) and as JSON logs."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING

from agentkit.errors import AgentkitError
from agentkit.store.events import (
    ApprovalEvent,
    ChangePreviewEvent,
    EphemeralEvent,
    HandoffEvent,
    JournalEntry,
    MemoryRecallEvent,
    ModelReplyEvent,
    ModelUsageEvent,
    SummaryEvent,
    ToolCall,
    ToolResultEvent,
    TurnEndedEvent,
    UndoEvent,
    UserMessageEvent,
)
from agentkit.store.turn_state import SUBAGENT_CALL_PREFIX
from agentkit.text.durations import format_elapsed_time
from agentkit.text.sanitize import format_single_line
from agentkit.toolkit.turn import EventListener

if TYPE_CHECKING:
    from agentkit.toolkit.contexts import Context


class Tracer:
    """Listener that writes events as an indented tree with time offsets, one line at a time."""

    def __init__(self, write_line: Callable[[str], None]) -> None:
        self._write_line = write_line
        self._first_entry: JournalEntry | None = None
        # Sub-agents' lines interleave, so each carries a label as well as a depth.
        self._depth_and_label_by_call: dict[str | None, tuple[int, str]] = {}

    def __call__(self, entry: JournalEntry | EphemeralEvent) -> None:
        if isinstance(entry, EphemeralEvent):
            return
        if self._first_entry is None or self._first_entry.trace_id != entry.trace_id:
            self._first_entry = entry
        first_entry = self._first_entry
        depth, label = self._depth_and_label_by_call.get(entry.parent, (0, ""))
        if isinstance(entry.event, ModelReplyEvent):
            for call in entry.event.calls:
                if call.tool.startswith(SUBAGENT_CALL_PREFIX) and (
                    agent_name := call.tool.removeprefix(SUBAGENT_CALL_PREFIX)
                ):
                    self._depth_and_label_by_call[call.id] = depth + 1, f"[{agent_name}] "
                else:
                    self._depth_and_label_by_call[call.id] = depth + 2, label
        for indent, text in _format_entry(entry):
            offset_seconds = (entry.at - first_entry.at).total_seconds()
            self._write_line(
                f"{offset_seconds:7.3f}s"
                f" {'│ ' * (depth + indent)}{format_single_line(label + text, 600)}"
            )


def _format_entry(entry: JournalEntry) -> list[tuple[int, str]]:
    match entry.event:
        case UserMessageEvent() as message if entry.parent is None:
            version = f", prompts {message.prompts}" if message.prompts else ""
            return [(0, f"turn {entry.trace_id}{version}: {message.text}")]
        case HandoffEvent(sender, recipient, text):
            return [(0, f"{sender} → {recipient}: {text}")]
        case MemoryRecallEvent(facts, examples):
            lines = [f"recalled {fact_id}: {text}" for fact_id, text in facts.items()]
            return [
                (1, line)
                for line in (*lines, *(f"example: {_format_json(example)}" for example in examples))
            ]
        case SummaryEvent(text):
            return [(1, f"summary of earlier turns: {text}")]
        # The handoff events already show these calls and results.
        case ModelReplyEvent(calls=[ToolCall(tool=tool), *_]) | ToolResultEvent(tool=tool) if (
            tool.startswith(SUBAGENT_CALL_PREFIX)
        ):
            return []
        case ModelUsageEvent() as usage:
            token_summary = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
            if usage.estimated:
                token_summary += " (estimated)"
            return [
                (1, f"model {usage.model}: {format_elapsed_time(usage.seconds)}, {token_summary}")
            ]
        case ModelReplyEvent(text, calls, reasoning):
            lines = [f"reasoning: {reasoning}"] if reasoning else []
            if text:
                lines.append(f"says: {text}")

            return [
                (2, line)
                for line in (
                    *lines,
                    *(f"calls {call.tool} {_format_json(call.args)}" for call in calls),
                )
            ]
        case ChangePreviewEvent() as change:
            return [(2, f"preview: {change.preview} {_format_json(change.args)}")]
        case ApprovalEvent(_, is_approved, reason):
            return [(2, "approved" if is_approved else f"declined {reason}")]
        case ToolResultEvent() as call_result:
            result_text = (
                _format_json(call_result.result)
                if call_result.status == "ok"
                else call_result.message
            )
            return [
                (
                    2,
                    (
                        f"{call_result.tool} {call_result.status} in"
                        f" {format_elapsed_time(call_result.seconds)}: {result_text}"
                    ),
                )
            ]
        case UndoEvent(message=message):
            return [(1, f"undo: {message}")]
        case TurnEndedEvent(status, message):
            return [(0, f"{status} {message}")]
    return []


def _format_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def build_json_logger(ctx: Context) -> EventListener | None:
    """Return a listener that appends event metadata to `log_file`, or None if that is unset."""
    if ctx.settings.log_file is None:
        return None
    import structlog

    path = ctx.settings.log_file.expanduser()
    renderer = structlog.wrap_logger(
        structlog.ReturnLogger(), [structlog.processors.JSONRenderer()]
    )
    logger = renderer.bind(prompts=ctx.prompts.version, user=ctx.user)
    logged_fields = (
        "id",
        "tool",
        "status",
        "seconds",
        "model",
        "input_tokens",
        "output_tokens",
        "approved",
        "sender",
        "recipient",
    )

    def log_entry(entry: JournalEntry | EphemeralEvent) -> None:
        if isinstance(entry, EphemeralEvent):
            return
        event_fields = {
            key: value for key, value in vars(entry.event).items() if key in logged_fields
        }
        line = logger.info(
            entry.event.serialized_name.lower(),
            timestamp=entry.at.isoformat(),
            trace_id=entry.trace_id,
            parent=entry.parent,
            **event_fields,
        )
        # Opened for each line, so that the file can be rotated under a long-running process.
        with path.open("a", encoding="utf-8") as file:
            print(line, file=file)

    try:
        path.touch(0o600)
    except OSError as error:
        raise AgentkitError(
            f"Cannot write {path}: {error.strerror}. Fix AGENTKIT_LOG_FILE."
        ) from error
    return log_entry
