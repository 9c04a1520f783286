"""Operations that the commands and the REPL can perform both locally and on a server."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from agentkit.cli.options import Flags
    from agentkit.settings import Settings
    from agentkit.store.events import ChangePreviewEvent, JournalEntry, UndoEvent

JsonObject = dict[str, Any]
ACTIVE_TASK_STATUSES = ("queued", "running")


class UndoPlan(NamedTuple):
    """Changes of the last turn (newest first), their revert callback and the retention period."""

    changes: Sequence[ChangePreviewEvent]
    revert_changes: Callable[[Sequence[str]], Sequence[UndoEvent]]
    """Revert the changes with the given call IDs."""
    retention_days: int
    other_workspaces: Sequence[Path] = ()
    """If `changes` is empty, the other directories in which changes can be reverted."""


class Client(Protocol):
    """Connection to the agent, with a current conversation. Results use the HTTP API's keys."""

    flags: Flags

    @property
    def settings(self) -> Settings:
        """Settings that determine the attachable files, the secrets and the time zone."""

    @property
    def conversation_name(self) -> str | None:
        """Name of the current conversation, or None until one is assigned."""

    def connect(self) -> None:
        """Load the agent or contact the server now, so that a configuration error fails fast."""

    def preload_model(self) -> None: ...
    def describe_model(self, new_name: str = "") -> str:
        """Return a line that describes the model, after switching to `new_name` if it is set."""

    def reload_changed_files(self) -> None: ...
    def list_tools(self) -> tuple[list[JsonObject], list[str]]:
        """Return the tools, and the errors of those that failed to load."""

    def send_message(self, text: str, attachments: Mapping[str, str]) -> JsonObject:
        """Run a turn and return its `--json` result. Files mentioned as @path are attached."""

    def resume_turn(
        self, *, approve_waiting: bool = False, preview_digest: str | None = None
    ) -> JsonObject: ...
    def preview_undo(
        self, conversation_name: str | None, skip_count: int, previous_workspace: Path | None = None
    ) -> UndoPlan: ...
    def switch_conversation(self, name: str | None) -> None: ...
    def resolve_conversation(self, name: str | None) -> str:
        """Return `name`, or the latest conversation's name if None. Raise if it does not exist."""

    def list_pending_conversations(self) -> list[str]:
        """Return those of the two latest conversations that have a change pending approval."""

    def has_conversation(self, name: str) -> bool: ...
    def list_conversations(self, limit: int) -> list[JsonObject]: ...
    def list_entries(self, conversation_name: str) -> list[JournalEntry]: ...
    def list_permissions(self, conversation_name: str) -> list[str]: ...
    def revoke_permission(self, conversation_name: str, tool_name: str) -> None: ...
    def submit_task(self, text: str, **task_options: Any) -> JsonObject: ...
    def list_tasks(self, limit: int, status: str | None) -> list[JsonObject]: ...
    def get_task(self, task_id: str) -> JsonObject: ...
    def approve_task(self, task_id: str, call_ids: Sequence[str]) -> JsonObject: ...
    def cancel_task(self, task_id: str) -> JsonObject: ...
    def has_workers(self) -> bool: ...
    def ensure_worker(self) -> None:
        """Run tasks in this process until the command exits, if possible and no worker does."""
