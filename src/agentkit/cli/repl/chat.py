"""State of the REPL: its client, renderer and status line."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from agentkit.cli.clients.protocol import Client
from agentkit.cli.line_renderer import format_change_details
from agentkit.cli.live_renderer import LiveRenderer
from agentkit.cli.options import Flags
from agentkit.cli.terminal import (
    create_console,
    format_error,
    is_interactive_terminal,
    print_stdout,
)
from agentkit.store.events import EphemeralEvent, JournalEntry
from agentkit.store.turn_state import TurnState
from agentkit.text.sanitize import format_single_line
from agentkit.toolkit.approval import Approver
from agentkit.toolkit.turn import EventListener


class Chat[C: Client]:
    def __init__(
        self, flags: Flags, create_client: Callable[[Flags, EventListener, Approver | None], C]
    ) -> None:
        self.renderer = LiveRenderer(create_console(), verbose=flags.verbose)
        self.has_failed = False
        """Whether any turn has ended with an error."""
        self._model_name = ""
        self._input_tokens = self._output_tokens = 0
        self._running_turn: TurnState | None = None
        approver = self.renderer.create_approver() if is_interactive_terminal() else None
        self.client = create_client(flags, self._handle_event, approver)
        self.client.connect()

    @property
    def name(self) -> str | None:
        """Conversation name, or None until one is assigned."""
        return self.client.conversation_name

    def find_stored_name(self) -> str | None:
        """Return the conversation name, or None if the journal has no such conversation yet."""
        return self.name if self.name and self.client.has_conversation(self.name) else None

    def switch_conversation(self, name: str | None) -> None:
        self.client.switch_conversation(name)
        self._input_tokens = self._output_tokens = 0

    def preload_model(self) -> None:
        try:
            self.client.preload_model()
        except Exception as error:
            # A turn that was waiting for the model reports the same failure itself.
            if self._running_turn is None:
                self.renderer(EphemeralEvent("notice", format_error(error)))

    @contextmanager
    def display_turn(self) -> Iterator[None]:
        """Render the turn that the block runs, then add its usage to the status line."""
        state = self._running_turn = TurnState()
        try:
            with suppress(KeyboardInterrupt), self.renderer.show_live_region():
                yield
        finally:
            self._running_turn = None
            self._input_tokens += sum(usage.input_tokens for usage in state.usage)
            self._output_tokens += sum(usage.output_tokens for usage in state.usage)
            self.has_failed |= state.status == "error"
            if state.status == "needs_approval":
                for details in filter(None, map(format_change_details, state.pending_changes)):
                    print_stdout(details)

    def format_status_line(self) -> str:
        if load_progress := self.renderer.progress.get("model"):
            if not load_progress.total:
                return format_single_line(load_progress.text)
            fraction = load_progress.done / load_progress.total
            progress_bar = ("█" * round(10 * fraction)).ljust(10, "░")
            return format_single_line(f"{progress_bar} {fraction:.0%} {load_progress.text}")
        token_summary = f"{self._input_tokens:,} tokens in, {self._output_tokens:,} out"
        return format_single_line(
            " · ".join(filter(None, (self._model_name or "no model", token_summary, self.name)))
        )

    def print_continue_hint(self) -> None:
        if self.name:
            server_arguments = ["--server", url] if (url := self.client.flags.server) else []
            command = shlex.join(["agentkit", *server_arguments, "--conversation", self.name])
            print_stdout(f"To continue: {command}")

    def _handle_event(self, event: JournalEntry | EphemeralEvent) -> None:
        if isinstance(event, EphemeralEvent):
            if event.kind == "model":
                self._model_name = event.text
        elif state := self._running_turn:
            state.apply_entry(event)
        self.renderer(event)
