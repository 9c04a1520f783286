"""Runtime context of a tool call."""

import secrets
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentkit.errors import AgentkitError
from agentkit.settings import Settings
from agentkit.store.database import Database
from agentkit.store.events import EphemeralEvent
from agentkit.store.journal import ConversationLease, Journal
from agentkit.toolkit.prompts import PromptLibrary
from agentkit.toolkit.turn import Turn

if TYPE_CHECKING:
    from agentkit.toolkit.approval import ApprovalPolicy
    from agentkit.toolkit.tools import Tool

DelegateFunction = Callable[[Sequence[tuple[str, str]]], Awaitable[list[dict[str, Any]]]]


async def _raise_model_required(request: object) -> Any:
    raise AgentkitError("This tool needs a model. Run it through an AgentExecutor.")


async def _raise_context_window_unavailable() -> int:
    return len(await _raise_model_required(""))


@dataclass(frozen=True)
class Context:
    """Settings, database, user and model access for the running tool."""

    settings: Settings
    db: Database
    user: str
    prompts: PromptLibrary
    ask: Callable[[str], Awaitable[str]] = _raise_model_required
    """Send one prompt to the model, with no tools or history, and return the reply text."""
    get_context_window: Callable[[], Awaitable[int]] = _raise_context_window_unavailable
    """Return the token limit for a prompt to `ask` plus its reply."""
    delegate_tasks: DelegateFunction = _raise_model_required
    """Run each (agent, task) in a sub-agent under the running call, and return their reports."""
    tools: Mapping[str, Tool] = field(default_factory=dict)
    """Tools available to the running call's agent, by name. Empty outside a tool call."""
    approvals: ApprovalPolicy | None = None
    """Approval policy of the running call, which its sub-agents share."""
    turn: Turn | None = None
    call_id: str = field(default_factory=lambda: secrets.token_hex(8))
    """ID of the running tool call."""
    tool_name: str = ""
    lease: ConversationLease | None = None

    @classmethod
    def open(cls, settings: Settings | None = None) -> Context:
        settings = settings or Settings.load()
        return cls(settings, Database(settings), settings.user, PromptLibrary.load(settings))

    @property
    def workspace(self) -> Path:
        return self.settings.workspace

    @property
    def now(self) -> datetime:
        """Return the current time in the user's time zone, or the fixed time of a replay."""
        return self.settings.get_current_time()

    @property
    def time_prompt(self) -> str:
        """Return the current-time prompt that is sent to the model with each message."""
        formatted_time = f"{self.now:%A %d %B %Y, %H:%M} ({self.settings.zone})"
        return self.prompts.render_template("turn", now=formatted_time)

    @property
    def journal(self) -> Journal:
        return Journal(self.db, self.user, self.lease)

    @property
    def backup_directory(self) -> Path:
        """Return the directory for this call's undo backups, without creating it."""
        name_prefix = (
            f"{self.turn.conversation_id}-{self.turn.entries[0].turn}" if self.turn else "direct"
        )
        # The model supplies the call ID, so hex-encode it to prevent path traversal.
        return (
            self.settings.home.data / "undo" / f"{name_prefix}-{self.call_id.encode().hex()[:160]}"
        )

    def progress(self, text: str, done: float = 0, total: float = 0) -> None:
        """Report progress to the user: status `text`, and optionally `done` of `total` units."""
        if self.turn:
            self.turn.emit_ephemeral_event(
                EphemeralEvent("progress", text, self.call_id, done, total)
            )

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Set this instance as the value of `context()` within the `with` block."""
        token = _current_context.set(self)
        try:
            yield
        finally:
            _current_context.reset(token)


_current_context: ContextVar[Context] = ContextVar("agentkit_context")


def context(*, default: Context | None = None) -> Context:
    """Return the running tool's context.

    Outside a tool call, return `default` or a new context for the current directory.
    """
    return _current_context.get(default) or Context.open()
