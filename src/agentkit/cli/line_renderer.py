"""Line-oriented logging of a turn's events to stderr, for non-interactive use."""

import json
from collections.abc import Mapping
from typing import Any

from agentkit.agent.trace import Tracer
from agentkit.cli.terminal import print_stderr
from agentkit.store.events import ChangePreviewEvent, EphemeralEvent, JournalEntry, ToolResultEvent
from agentkit.text.durations import format_elapsed_time
from agentkit.text.sanitize import format_single_line

STATUS_SYMBOLS = {"ok": "✓", "error": "✗", "needs_approval": "…", "denied": "⊘", "unknown": "?"}


def format_arguments(args: Mapping[str, Any]) -> str:
    """Format `args` as one line of key=JSON pairs, truncated to 200 characters."""
    pairs = (f"{key}={json.dumps(value, ensure_ascii=False)[:200]}" for key, value in args.items())
    return format_single_line(" ".join(pairs), 200)


def summarize_tool_result(tool_result: ToolResultEvent) -> str:
    """Return a one-line summary of `tool_result`, from its message or else its view."""
    if tool_result.view and not tool_result.message:
        return format_single_line(tool_result.view.text or tool_result.view.body).removesuffix(":")
    return format_single_line(tool_result.message, 1000)


def format_change_details(change: ChangePreviewEvent) -> str:
    """Return what the approval prompt shows besides the preview line of `change`."""
    warning = "" if change.undoable else f"This {change.tool} call cannot be undone."
    return "\n".join(filter(None, [change.diff.rstrip("\n"), warning]))


class LineRenderer:
    """Event listener that prints lines to stderr. `quiet` omits the lines for tool results."""

    def __init__(self, *, verbose: bool, quiet: bool) -> None:
        self._tracer = Tracer(print_stderr) if verbose else None
        self._quiet = quiet
        self._printed_messages = {""}

    def __call__(self, event: JournalEntry | EphemeralEvent) -> None:
        if isinstance(event, EphemeralEvent):
            self._handle_signal(event)
        elif self._tracer:
            self._tracer(event)
        elif isinstance(tool_result := event.event, ToolResultEvent) and not self._quiet:
            duration_suffix = (
                f" {format_elapsed_time(tool_result.seconds)}" if tool_result.status == "ok" else ""
            )
            print_stderr(
                f"{STATUS_SYMBOLS[tool_result.status]}"
                f" {format_single_line(tool_result.tool)}{duration_suffix} "
                f" {format_arguments(tool_result.args)}"
            )

    def _handle_signal(self, signal: EphemeralEvent) -> None:
        is_model_progress = signal.kind == "progress" and signal.id == "model"
        should_print = is_model_progress or signal.kind in ("notice", "checklist")
        if should_print and signal.text not in self._printed_messages:
            self._printed_messages.add(signal.text)
            print_stderr(signal.text)
