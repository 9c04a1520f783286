"""Terminal rendering of a turn: completed output scrolls, above a live region for progress."""

import asyncio
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.text import Text

from agentkit.agent.trace import Tracer
from agentkit.cli import views
from agentkit.cli.line_renderer import STATUS_SYMBOLS, format_arguments, summarize_tool_result
from agentkit.cli.markdown import MarkdownBlockSplitter, render_markdown
from agentkit.store.events import (
    ChangePreviewEvent,
    EphemeralEvent,
    HandoffEvent,
    JournalEntry,
    ModelReplyEvent,
    ToolResultEvent,
    TurnEndedEvent,
    UserMessageEvent,
)
from agentkit.store.turn_state import SUBAGENT_CALL_PREFIX, TurnState
from agentkit.text.durations import format_elapsed_time
from agentkit.text.sanitize import format_single_line
from agentkit.toolkit.approval import Approver, Decision

_STATUS_STYLES = {"ok": "green", "error": "red", "unknown": "yellow"}


class LiveRenderer:
    """Event listener that renders to `console`.

    With `show_answers=False` it renders only tool activity, for use when stdout is a pipe.
    """

    def __init__(
        self, console: Console, *, verbose: bool = False, show_answers: bool = True
    ) -> None:
        self.console, self.verbose, self._show_answers = console, verbose, show_answers
        self.progress: dict[str, EphemeralEvent] = {}
        self._lock = threading.RLock()
        self._approval_lock = asyncio.Lock()
        self._live: Live | None = None
        self._spinner = Spinner("dots", style="cyan")
        self._tracer = Tracer(lambda line: self.console.print(views.render_text(line, "dim")))
        self._block_splitter = MarkdownBlockSplitter()
        self._turn_state = TurnState()
        self._running_calls: dict[str, tuple[str, float]] = {}
        self._answer_tail = self._reasoning_tail = self._checklist = ""
        self._is_streaming = False
        """Whether the current reply's text arrives as streamed tokens."""
        self._has_printed_reply = False
        """Whether part of the current reply is in the scrollback, where it cannot be erased."""
        self._is_code_formatted = False
        """Whether code, not the model, formats this step's answer, so results print in full."""
        self._needs_blank_line = False
        """Whether this turn has printed output, so the next block needs a leading blank line."""

    @contextmanager
    def show_live_region(self) -> Iterator[None]:
        """Display the live region for the duration of the block, then flush buffered output."""
        self._start_live_region()
        try:
            yield
        finally:
            with self._lock:
                self._stop_live_region()
                self._flush_answer()
                self._running_calls.clear()
                if "[ ]" in self._checklist:
                    self.console.print(Group("", views.render_text(self._checklist, "yellow")))
                self._checklist = ""
                self.progress = {
                    progress_id: signal
                    for progress_id, signal in self.progress.items()
                    if progress_id == "model"
                }

    def create_approver(self) -> Approver:
        """Return an approver that suspends the live region while it prompts the user."""

        async def prompt_user(change: ChangePreviewEvent) -> Decision:
            from agentkit.cli.approval_prompt import request_approval

            async with self._approval_lock:
                self._stop_live_region()
                decision = await request_approval(change, self.console)
                self._start_live_region()
                return decision

        return prompt_user

    def _start_live_region(self) -> None:
        self._live = Live(
            console=self.console,
            get_renderable=self._render_live_region,
            transient=True,
            refresh_per_second=10,
            vertical_overflow="crop",
        )
        self._live.start()

    def _stop_live_region(self) -> None:
        live_display, self._live = self._live, None
        if live_display:
            live_display.stop()

    def __call__(self, event: JournalEntry | EphemeralEvent) -> None:
        with self._lock:
            if isinstance(event, EphemeralEvent):
                self._handle_signal(event)
                return
            self._handle_entry(event)
            if self.verbose:
                self._tracer(event)

    def _handle_signal(self, signal: EphemeralEvent) -> None:
        match signal.kind:
            case "text" if self._show_answers:
                self._is_streaming = True
                blocks = self._block_splitter.feed(signal.text)
                self._answer_tail = self._block_splitter.get_tail()
                self._has_printed_reply |= bool(blocks)
                for block in blocks:
                    self._print_answer_block(render_markdown(block))
            case "reasoning":
                self._reasoning_tail = (self._reasoning_tail + signal.text)[-200:]
            case "restart":
                self._block_splitter.flush_block()
                if self._has_printed_reply:
                    self.console.print(
                        views.render_text("(That reply broke off, and is void.)", "yellow")
                    )
                self._has_printed_reply = False
                self._answer_tail, self._is_streaming = "", False
            case "running":
                state = self._turn_state
                call = state.changes.get(signal.id) or state.requested_calls.get(signal.id)
                label = f"{call.tool} {format_arguments(call.args)}" if call else signal.text
                self._running_calls[signal.id] = label, time.monotonic()
            case "progress" if signal.text:
                self.progress[signal.id] = signal
            case "progress":
                self.progress.pop(signal.id, None)
            case "checklist":
                self._checklist = signal.text
            case "notice":
                self.console.print(views.render_text(signal.text, "yellow"))
            case "model":
                self.console.print(views.render_text(f"Model: {signal.text}", "dim"))

    def _handle_entry(self, entry: JournalEntry) -> None:
        is_top_level = entry.parent is None
        self._turn_state.apply_entry(entry)
        match entry.event:
            case UserMessageEvent() if is_top_level:
                self._turn_state = TurnState()
                self._is_code_formatted = self._needs_blank_line = False
            case HandoffEvent(sender, recipient, text):
                line = format_single_line(f"{sender} → {recipient}: {text}")
                self.console.print(Text(f"  {line}", "cyan", no_wrap=True, overflow="ellipsis"))
            # The handoff event has already printed the sub-agent's result.
            case ToolResultEvent(call_id, tool) if tool.startswith(SUBAGENT_CALL_PREFIX):
                self._running_calls.pop(call_id, None)
            case ModelReplyEvent() as reply if is_top_level:
                self._print_reply(reply)
            case ToolResultEvent() as tool_result:
                self._print_tool_result(
                    tool_result, is_top_level, self._turn_state.agent_names.get(entry.parent, "")
                )
            case TurnEndedEvent(status, message) if is_top_level and message and self._show_answers:
                self._flush_answer()
                self._print_answer_block(
                    views.render_text(message, "red" if status == "error" else "yellow")
                )

    def _print_reply(self, reply: ModelReplyEvent) -> None:
        # A code-formatted answer duplicates the views, which are already printed as tables.
        should_print = not self._is_streaming and not (reply.rendered and self._is_code_formatted)
        self._flush_answer()
        if reply.text and should_print and self._show_answers:
            self._print_answer_block(
                views.render_text(reply.text) if reply.rendered else render_markdown(reply.text)
            )
        self._is_code_formatted = reply.rendered and bool(reply.calls)

    def _print_tool_result(
        self, tool_result: ToolResultEvent, is_top_level: bool, agent_name: str
    ) -> None:
        self._running_calls.pop(tool_result.id, None)
        self.progress.pop(tool_result.id, None)
        show_full_result = is_top_level and self._is_code_formatted and self._show_answers
        line = Text("" if is_top_level else "  ")
        line.append(
            STATUS_SYMBOLS[tool_result.status], _STATUS_STYLES.get(tool_result.status, "yellow")
        )
        if agent_name:
            line.append(f" {format_single_line(agent_name)}:", "cyan")
        line.append(f" {format_single_line(tool_result.tool)}", "bold")
        if tool_result.status == "ok":
            line.append(f" {format_elapsed_time(tool_result.seconds)}", "dim")
        line.append(f"  {format_arguments(tool_result.args)}", "dim")
        self.console.print(line, no_wrap=True, overflow="ellipsis")
        self._needs_blank_line = True
        if show_full_result and tool_result.view:
            self.console.print(views.render_view(tool_result.view))
        elif tool_result.status != "needs_approval":
            if show_full_result:
                message_text, indent_width = views.render_text(tool_result.message), 0
            else:
                message_text, indent_width = (
                    views.render_text(summarize_tool_result(tool_result), "dim"),
                    2 if is_top_level else 4,
                )
            self.console.print(Padding.indent(message_text, indent_width))
            if tool_result.view and tool_result.view.rows and is_top_level and self._show_answers:
                self.console.print(Padding.indent(views.render_view_preview(tool_result.view), 2))

    def _print_answer_block(self, renderable: RenderableType) -> None:
        if not self.console.is_terminal:
            # Rich pads Markdown to the console's width, which is 10,000 columns for a pipe.
            segment_lines = self.console.render_lines(renderable, pad=False)
            lines = ("".join(segment.text for segment in line).rstrip() for line in segment_lines)
            renderable = "\n".join(lines)
        self.console.print(Group("", renderable) if self._needs_blank_line else renderable)
        self._needs_blank_line = True

    def _flush_answer(self) -> None:
        last_block = self._block_splitter.flush_block()
        self._answer_tail = self._reasoning_tail = ""
        self._is_streaming = self._has_printed_reply = False
        if last_block.strip():
            self._print_answer_block(render_markdown(last_block))

    def _render_live_region(self) -> RenderableType:
        # Runs on rich's refresh thread, which must not block on `_lock`, so it reads copies.
        now = time.monotonic()
        spinner_frame = self._spinner.render(now)

        def render_status_line(text: str) -> Text:
            return Text.assemble(
                str(spinner_frame),
                " ",
                (format_single_line(text), "dim"),
                no_wrap=True,
                overflow="ellipsis",
            )

        renderables: list[RenderableType] = []
        for call_label, start_time in list(self._running_calls.values()):
            renderables.append(render_status_line(f"{now - start_time:.1f} s  {call_label}"))
        for signal in list(self.progress.values()):
            percent_suffix = f" {signal.done / signal.total:.0%}" if signal.total else ""
            renderables.append(render_status_line(signal.text + percent_suffix))
            if signal.total:
                renderables.append(Group(ProgressBar(signal.total, signal.done, width=40), ""))
        if tail := self._answer_tail:
            if self._needs_blank_line:
                renderables.append("")
            renderables.append(render_markdown(tail))
        renderables = renderables or [
            render_status_line(self._reasoning_tail[-self.console.width + 4 :] or "Thinking")
        ]
        if checklist := self._checklist:
            renderables += ["", views.render_text(checklist, "cyan")]
        return Group(*renderables)
