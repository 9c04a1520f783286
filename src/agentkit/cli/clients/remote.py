"""`Client` for `agentkit serve`. It must not import LangChain, pydantic or SQLAlchemy."""

from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import quote

import click

from agentkit.cli.api_client import ApiClient
from agentkit.cli.attachments import read_mentioned_files
from agentkit.cli.clients.protocol import JsonObject, UndoPlan
from agentkit.cli.options import Flags
from agentkit.errors import AgentkitError
from agentkit.service.wire_format import deserialize_entry
from agentkit.store.events import (
    ChangePreviewEvent,
    EphemeralEvent,
    JournalEntry,
    ToolResultEvent,
    TurnEndedEvent,
    UndoEvent,
)
from agentkit.toolkit.approval import compute_preview_digest
from agentkit.toolkit.redaction import Redactor

if TYPE_CHECKING:
    from agentkit.toolkit.approval import Approver, Decision
    from agentkit.toolkit.turn import EventListener


class RemoteClient:
    def __init__(self, flags: Flags, listener: EventListener, approver: Approver | None) -> None:
        if flags.model or flags.tools:
            raise click.UsageError(
                "--model and --tools cannot be used with --server: the server configures both."
            )
        self.flags, self._listener, self._approver = flags, listener, approver
        self._api = ApiClient(str(flags.server))
        self.settings = self._api.settings
        self.conversation_name = flags.conversation
        self._model_name = ""
        self._last_entry: JournalEntry | None = None
        if flags.continue_latest and not flags.conversation:
            self.conversation_name = self.resolve_conversation(None)

    def connect(self) -> None:
        self._report_model(self._api.get_json("/me")["model"])

    def preload_model(self) -> None:
        """Do nothing, because the server loads its model."""

    def reload_changed_files(self) -> None:
        """Do nothing, because the server's tools, prompts and settings apply."""

    def ensure_worker(self) -> None:
        """Do nothing, because only the server's workers can run its tasks."""

    def describe_model(self, new_name: str = "") -> str:
        if new_name:
            raise AgentkitError(
                f"Cannot switch to model {new_name}: the server configures the model."
            )
        model_name = self._api.get_json("/me")["model"]
        return f"{model_name or 'A model that is loading'}, on {self._api.url}."

    def list_tools(self) -> tuple[list[JsonObject], list[str]]:
        return self._api.get_json("/me")["tools"], []

    def send_message(self, text: str, attachments: Mapping[str, str]) -> JsonObject:
        return self._run_turn("/turns", self._build_message_body(text, attachments))

    def resume_turn(
        self, *, approve_waiting: bool = False, preview_digest: str | None = None
    ) -> JsonObject:
        body = {"approve_waiting": approve_waiting, "preview": preview_digest}
        return self._run_turn("/resume", body)

    def preview_undo(
        self, conversation_name: str | None, skip_count: int, previous_workspace: Path | None = None
    ) -> UndoPlan:
        if previous_workspace:
            raise AgentkitError("--from cannot be used with --server. Run it on the server.")
        path = f"/undo/{skip_count}" if skip_count else "/undo"
        response = self._api.get_json(path, conversation=conversation_name)
        changes = [ChangePreviewEvent(**fields) for fields in response["changes"]]

        def revert_changes(selected_ids: Sequence[str]) -> list[UndoEvent]:
            body = {
                "conversation_id": response["conversation_id"],
                "calls": [change.id for change in changes],
            }
            if skip_count:
                body["allow_earlier_turn"] = True
            if len(selected_ids) < len(changes):
                body["only"] = selected_ids
            return [UndoEvent(**fields) for fields in self._api.send_request("POST", "/undo", body)]

        return UndoPlan(changes, revert_changes, response["days"])

    def switch_conversation(self, name: str | None) -> None:
        self.conversation_name = name

    def resolve_conversation(self, name: str | None) -> str:
        if name:
            # On a miss, fetching the conversation raises the server's did-you-mean error.
            return name if self.has_conversation(name) else self._get_conversation(name)["name"]
        if conversations := self.list_conversations(1):
            return str(conversations[0]["name"])
        raise AgentkitError("There is no conversation on this server to continue.")

    def list_pending_conversations(self) -> list[str]:
        names = [conversation["name"] for conversation in self.list_conversations(2)]
        return [name for name in names if self._get_conversation(name)["waiting"]]

    def has_conversation(self, name: str) -> bool:
        return bool(self._api.get_json("/conversations", name=name))

    def list_conversations(self, limit: int) -> list[JsonObject]:
        return list(self._api.get_json("/conversations", limit=limit))

    def list_entries(self, conversation_name: str) -> list[JournalEntry]:
        return [*map(deserialize_entry, self._get_conversation(conversation_name)["entries"])]

    def list_permissions(self, conversation_name: str) -> list[str]:
        return list(self._get_conversation(conversation_name)["permissions"])

    def revoke_permission(self, conversation_name: str, tool_name: str) -> None:
        self._api.send_request(
            "DELETE", "/permissions", conversation=conversation_name, tool=tool_name
        )

    def _get_conversation(self, name: str) -> Any:
        return self._api.get_json(f"/conversations/{_quote_segment(name)}")

    def submit_task(self, text: str, **task_options: Any) -> JsonObject:
        body = self._build_message_body(text, {}) | task_options
        return dict(self._api.send_request("POST", "/tasks", body))

    def list_tasks(self, limit: int, status: str | None) -> list[JsonObject]:
        return list(self._api.get_json("/tasks", limit=limit, status=status))

    def get_task(self, task_id: str) -> JsonObject:
        return dict(self._api.get_json(f"/tasks/{_quote_segment(task_id)}"))

    def approve_task(self, task_id: str, call_ids: Sequence[str]) -> JsonObject:
        path = f"/tasks/{_quote_segment(task_id)}/approve"
        return dict(self._api.send_request("POST", path, {"calls": call_ids}))

    def cancel_task(self, task_id: str) -> JsonObject:
        return dict(self._api.send_request("POST", f"/tasks/{_quote_segment(task_id)}/cancel"))

    def has_workers(self) -> bool:
        return bool(self._api.get_json("/me")["workers"])

    def _build_message_body(self, text: str, attachments: Mapping[str, str]) -> JsonObject:
        """Attach the @path files and redact local secrets, which the server cannot detect."""
        attachments = {**attachments, **read_mentioned_files(text, self.settings)}
        redact = Redactor(self.settings)
        return {
            "text": redact(text),
            "attachments": {name: redact(content) for name, content in attachments.items()},
        }

    def _run_turn(self, path: str, body: JsonObject) -> JsonObject:
        try:
            result = self._consume_stream(path, body)
            # The server does not block on approval: it suspends the turn until /approvals.
            while (pending_changes := result["waiting"]) and self._approver:
                change = ChangePreviewEvent(**pending_changes[0])
                decision = _run_approver(self._approver, change)
                reason = Redactor(self.settings)(decision.reason)
                approval_body = {"call": change.id, **vars(decision), "reason": reason}
                approval_body["preview"] = compute_preview_digest([change])
                result = self._consume_stream("/approvals", approval_body)
        except KeyboardInterrupt:
            # Disconnecting interrupts the turn, so the server's final event never arrives.
            if self._last_entry:
                interrupted_event = TurnEndedEvent("interrupted", "Stopped.")
                self._listener(
                    replace(
                        self._last_entry, event=interrupted_event, parent=None, at=datetime.now(UTC)
                    )
                )
            raise
        if not pending_changes:
            del result["waiting"]
        return result

    def _consume_stream(self, path: str, body: JsonObject) -> JsonObject:
        """Forward the events streamed from `path` to the listener and return the turn's result."""
        turn_options = {key: getattr(self.flags, key) for key in ("yes", "allow", "max_iterations")}
        for event_name, payload in self._api.stream_events(
            path, body | turn_options | {"conversation": self.conversation_name}
        ):
            if event_name == "start":
                self.conversation_name = payload["conversation"]
                self._report_model(payload["model"])
            elif event_name == "signal":
                self._listener(EphemeralEvent(**payload))
            elif event_name == "entry":
                entry = self._last_entry = deserialize_entry(payload)
                status = (
                    entry.event.status
                    if isinstance(entry.event, ToolResultEvent | TurnEndedEvent)
                    else ""
                )
                if not (self._approver and status == "needs_approval"):
                    self._listener(entry)
            elif event_name == "error":
                raise AgentkitError(payload["message"])
            elif event_name == "result":
                return dict(payload)
        raise self._api.build_disconnect_error("the stream ended without a result")

    def _report_model(self, model_name: str) -> None:
        """Send a "model" signal if `model_name` differs from the last one reported."""
        if model_name and model_name != self._model_name:
            self._model_name = model_name
            self._listener(EphemeralEvent("model", model_name))


def _quote_segment(text: str) -> str:
    return quote(text, safe="", errors="replace")


def _run_approver(approver: Approver, change: ChangePreviewEvent) -> Decision:
    from agentkit.toolkit.threads import run_sync

    # The renderer's approver is a coroutine. Run it on the same event loop as in a local turn.
    return run_sync(cast("Awaitable[Decision]", approver(change)))
