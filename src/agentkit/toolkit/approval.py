"""Approval policy for change tools."""

import hashlib
import inspect
import json
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from agentkit.store.events import (
    ApprovalEvent,
    ChangePreviewEvent,
    JournalEntry,
    PermissionEvent,
    ToolResultEvent,
)
from agentkit.toolkit.threads import run_in_daemon_thread
from agentkit.toolkit.turn import Turn

if TYPE_CHECKING:
    from agentkit.store.journal import Journal

UNDO_TOOL_NAME = "undo_changes"


@dataclass(frozen=True)
class Decision:
    """Approver's response to a previewed change."""

    approved: bool
    reason: str = ""
    """Reason for a denial, which is sent to the model."""
    args: Mapping[str, Any] | None = None
    """Replacement arguments, which get a new preview and a new approval request."""
    always: bool = False
    """Whether to approve this tool, within the preview's scope, for this conversation."""


Approver = Callable[[ChangePreviewEvent], bool | Decision | Awaitable[bool | Decision]]


@dataclass(frozen=True)
class ApprovalPolicy:
    """Preapprovals from `--yes` and `--allow`, and the callback for all other changes."""

    approver: Approver | None = None
    """Approval callback. If None, a change that is not preapproved stays pending."""
    auto_approve: bool = False
    allowed_tools: Collection[str] = ()
    approved_call_ids: Collection[str] = ()
    """IDs of pending calls whose previews the user has already approved."""

    async def request_decision(self, change: ChangePreviewEvent, turn: Turn) -> Decision | None:
        """Return the decision for `change`, or None if it needs an approver and there is none."""
        if self.is_preapproved(change) or self._is_granted(change, turn):
            return Decision(True)
        if (approver := self.approver) is None:
            return None
        with turn.stopwatch.pause_timing():
            response = await run_in_daemon_thread(lambda: approver(change))
            if inspect.isawaitable(response):
                response = await response
        # Only True approves, so that a truthy response such as the string "no" is a denial.
        return response if isinstance(response, Decision) else Decision(response is True)

    def is_preapproved(self, change: ChangePreviewEvent) -> bool:
        """Return whether `auto_approve`, `allowed_tools` or a call ID preapproves `change`."""
        is_tool_allowed = _is_allowed(change, self.allowed_tools)
        return (
            is_tool_allowed
            or change.id in self.approved_call_ids
            or (self.auto_approve and change.consent == "yes")
        )

    def _is_granted(self, change: ChangePreviewEvent, turn: Turn) -> bool:
        grants = collect_grants(turn.journal.list_entries(turn.conversation_id, PermissionEvent))
        granted_tools = [grant.tool for grant in grants if grant.scope == change.scope]
        return _is_allowed(change, [*self.allowed_tools, *granted_tools])


def _is_allowed(change: ChangePreviewEvent, allowed_tools: Collection[str]) -> bool:
    """Return whether `--allow` or "always" for `allowed_tools` approves `change`."""
    required_tools = [change.tool]
    if change.tool == UNDO_TOOL_NAME and isinstance(change.state, dict):
        # Otherwise, allowing undo would allow changes to a real cluster.
        required_tools += change.state.get("required_tools", [])
    return change.consent != "ask" and all(name in allowed_tools for name in required_tools)


def list_granted_tools(journal: Journal, conversation_id: str) -> list[str]:
    """Return the names of the tools that the user approved with "always" in the conversation."""
    grants = collect_grants(journal.list_entries(conversation_id, PermissionEvent))
    return list(dict.fromkeys(grant.tool for grant in grants))


def collect_grants(entries: Iterable[JournalEntry]) -> list[PermissionEvent]:
    """Return the "always" approvals in `entries` that have not been revoked."""
    grants: list[PermissionEvent] = []
    for event in (entry.event for entry in entries if isinstance(entry.event, PermissionEvent)):
        if not event.granted:
            grants = [grant for grant in grants if grant.tool != event.tool]
        elif event not in grants:
            grants.append(event)
    return grants


def compute_preview_digest(changes: Iterable[ChangePreviewEvent]) -> str:
    """Return a short hash that identifies the previews of `changes`."""
    fields = [
        [change.id, change.tool, change.args, change.preview, change.diff] for change in changes
    ]
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()[:12]


def is_preview_confirmed(
    turn: Turn, pending_changes: Sequence[ChangePreviewEvent], preview_digest: str | None
) -> bool:
    """Return whether an approval given outside `turn` can only refer to `pending_changes`.

    Without `preview_digest`, that holds unless they displaced a preview that was still pending.
    """
    if preview_digest is not None:
        return preview_digest == compute_preview_digest(pending_changes)
    previews_by_id: dict[str, ChangePreviewEvent] = {}
    displayed_previews: list[ChangePreviewEvent] = []
    answered_previews: list[ChangePreviewEvent] = []
    for entry in turn.journal.list_entries(
        turn.conversation_id, ChangePreviewEvent, ToolResultEvent, ApprovalEvent
    ):
        match event := entry.event:
            case ChangePreviewEvent():
                previews_by_id[event.id] = event
            case ToolResultEvent(status="needs_approval") if event.id in previews_by_id:
                displayed_previews.append(previews_by_id[event.id])
            case ApprovalEvent() if event.id in previews_by_id:
                answered_previews.append(previews_by_id[event.id])
    earlier_previews = [change for change in displayed_previews if change not in pending_changes]
    return not earlier_previews or earlier_previews[-1] in answered_previews
