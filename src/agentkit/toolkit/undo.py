"""Undo of one turn's changes: all are checked before any is reverted."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any, get_args

from agentkit.errors import AgentkitError
from agentkit.plugins import merge_plugin_field, resolve_reference
from agentkit.store.events import ConsentLevel, ModelReplyEvent, UndoEvent
from agentkit.toolkit.approval import UNDO_TOOL_NAME
from agentkit.toolkit.change_history import AppliedChange, list_applied_changes
from agentkit.toolkit.change_history import find_last_changes as find_last_changes
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.file_changes import create_writer, find_current_preview, undo_file_change
from agentkit.toolkit.redaction import Redactor
from agentkit.toolkit.tools import Done, Preview, Tool
from agentkit.toolkit.turn import Turn
from agentkit.workspace.backups import SimulatedFingerprints


def revert_changes(
    ctx: Context,
    tools: Mapping[str, Tool],
    changes: list[AppliedChange],
    selected_ids: Collection[str] | None = None,
) -> list[UndoEvent]:
    """Revert `changes` from `find_last_changes`, or none of them if one has a conflict.

    Args:
        selected_ids: If set, revert only the changes with these call IDs.

    Returns:
        One event for each selected change, in order. If it was not reverted, it states the reason.
    """
    tool_names = {applied_change.change.tool for applied_change in changes}
    command_tools = {
        name: resolve_reference(reference)
        for name, reference in merge_plugin_field("command_tools").items()
        if name in tool_names
    }
    tools = {**tools, **command_tools}
    first_entry = changes[0].entry
    # A running turn already holds its conversation's lock, and locking it again would fail.
    with (
        nullcontext(ctx.turn.epoch)
        if ctx.turn and ctx.turn.conversation_id == first_entry.conversation
        else ctx.journal.lock_conversation(first_entry.conversation)
    ) as epoch:
        if list_applied_changes(ctx, first_entry.conversation, first_entry.turn) != changes:
            raise AgentkitError("The changes to undo were modified concurrently. Try again.")
        turn = Turn(
            ctx.journal, first_entry.conversation, epoch, Redactor(ctx.settings), lambda _: None
        )
        turn.entries.append(first_entry)
        selected_changes = [
            applied_change
            for applied_change in changes
            if selected_ids is None or applied_change.change.id in selected_ids
        ]
        is_partial = sum(applied.change.undoable for applied in selected_changes) < len(changes)
        reverter = _TurnReverter(replace(ctx, turn=turn), turn, tools, is_partial)
        return reverter.revert_all(selected_changes)


class _DryRunRollbackError(Exception):
    """Signal that rolls back the transaction of a dry run."""


@dataclass(frozen=True)
class _TurnReverter:
    ctx: Context
    turn: Turn
    tools: Mapping[str, Tool]
    is_partial: bool
    """Whether an irreversible or unselected change of the turn stays applied."""

    def revert_all(self, changes: Sequence[AppliedChange]) -> list[UndoEvent]:
        undoable_changes = [applied for applied in changes if applied.change.undoable]
        for tool_name in (applied.change.tool for applied in undoable_changes):
            if tool_name not in self.tools or self.tools[tool_name].undo is None:
                raise AgentkitError(
                    f"Undoing this needs the tool {tool_name}. Load it with --tools."
                )
        failures = self._check_external_changes(undoable_changes)
        failures |= self._check_file_changes(undoable_changes)
        failures |= self._check_database_changes(undoable_changes)
        events: dict[str, UndoEvent] = {}
        # A change with no dry run goes first, so that its refusal leaves the others applied.
        for applied in [] if failures else sorted(undoable_changes, key=self._has_dry_run):
            try:
                events[applied.change.id] = self._revert_change(applied)
            except Exception as error:
                failures[applied.change.id] = _format_failure(error)
                break
        return [
            events.get(applied.change.id) or self._report_unreverted(applied, failures)
            for applied in changes
        ]

    def _is_file_change(self, applied: AppliedChange) -> bool:
        return self.tools[applied.change.tool].undo is undo_file_change

    def _has_dry_run(self, applied: AppliedChange) -> bool:
        return applied.change.atomic or self._is_file_change(applied)

    def _check_external_changes(self, changes: Sequence[AppliedChange]) -> dict[str, str]:
        return {
            applied.change.id: "It was interrupted, and it is unknown whether it happened."
            for applied in changes
            if applied.tool_result.status == "unknown" and not self._is_file_change(applied)
        }

    def _check_file_changes(self, changes: Sequence[AppliedChange]) -> dict[str, str]:
        """Return the reason for each file change that cannot be reverted, by call ID."""
        failures = {}
        simulated: SimulatedFingerprints = {}
        for applied in filter(self._is_file_change, changes):
            with self._bind_call(applied).activate():
                try:
                    if not self._was_interrupted_before_backup(applied):
                        create_writer().backup.check_reversal(simulated)
                except AgentkitError as error:
                    failures[applied.change.id] = str(error)
        return failures

    def _check_database_changes(self, changes: Sequence[AppliedChange]) -> dict[str, str]:
        """Revert the atomic changes in a transaction that is rolled back, and return failures."""
        failures: dict[str, str] = {}
        atomic_changes = [applied for applied in changes if applied.change.atomic]
        if not atomic_changes or len(changes) == 1:
            return failures
        with suppress(_DryRunRollbackError), self.ctx.db.begin_transaction():
            for applied in atomic_changes:
                try:
                    with self._bind_call(applied).activate(), self.ctx.db.begin_transaction():
                        self._call_undo_function(applied)
                except Exception as error:
                    failures[applied.change.id] = _format_failure(error)
            raise _DryRunRollbackError
        return failures

    def _revert_change(self, applied: AppliedChange) -> UndoEvent:
        change = applied.change
        with (
            self._bind_call(applied).activate(),
            self.ctx.db.begin_transaction() if change.atomic else nullcontext(),
        ):
            if self._was_interrupted_before_backup(applied):
                message = f"{change.preview} was interrupted before it changed anything."
            else:
                message = self._call_undo_function(applied) or f"Undid: {change.preview}"
            # The change that stays applied may have deleted the source of this content.
            if self.is_partial and (after_path := create_writer().backup.after_path).exists():
                message += f" The reverted version is in {after_path}."
            return self.turn.record_event(UndoEvent(change.id, True, message), durable=True)

    def _call_undo_function(self, applied: AppliedChange) -> str | None:
        change = applied.change
        done = Done(change.args, applied.tool_result.result, change.state)
        return self.tools[change.tool].undo(done)  # type: ignore[misc]

    def _was_interrupted_before_backup(self, applied: AppliedChange) -> bool:
        # The writer stores the undo record before it modifies the file. With a shared database,
        # a missing record proves nothing, because it can be on another host.
        return (
            applied.tool_result.status == "unknown"
            and self.ctx.db.is_sqlite
            and not create_writer().backup.has_record()
        )

    def _bind_call(self, applied: AppliedChange) -> Context:
        return replace(self.ctx, call_id=applied.change.id, tool_name=applied.change.tool)

    def _report_unreverted(self, applied: AppliedChange, failures: Mapping[str, str]) -> UndoEvent:
        change = applied.change
        if change.id in failures:
            reason = failures[change.id]
        elif failures:
            message = f"Left alone: {change.preview}. Another change of the turn has a conflict."
            return UndoEvent(change.id, False, message)
        elif applied.tool_result.status == "unknown":
            reason = "It cannot be undone, and it is unknown whether it happened."
        else:
            reason = "It cannot be undone."
        message = f"Left alone: {change.preview}. {reason}"
        return self.turn.record_event(UndoEvent(change.id, False, message))


def _format_failure(error: Exception) -> str:
    return str(error) if isinstance(error, AgentkitError) else f"Its undo raised {error!r}."


def build_preview(ctx: Context) -> Preview:
    """Preview the running `undo_changes` call. It needs the strictest consent of its targets."""
    changes = _find_targets(ctx, *_get_turn_and_tools(ctx))
    descriptions = [
        applied_change.change.preview
        + ("" if applied_change.change.undoable else " (cannot be undone)")
        for applied_change in changes
    ]
    consents: list[ConsentLevel] = [
        applied_change.change.consent
        for applied_change in changes
        if applied_change.change.undoable
    ]
    return Preview(
        f"Undo: {'; '.join(descriptions)}",
        state=_build_state(changes),
        consent=max(consents, key=get_args(ConsentLevel).index, default="yes"),
    )


def undo_approved_changes(ctx: Context) -> dict[str, list[str]]:
    """Reverse the changes in the running call's preview. Raise if none could be reversed."""
    turn, tools = _get_turn_and_tools(ctx)
    changes = _find_targets(ctx, turn, tools)
    if not (preview := find_current_preview()) or preview.state != _build_state(changes):
        raise AgentkitError("The changes to undo differ from the approved preview. Ask again.")
    results = revert_changes(ctx, tools, changes)
    success_messages = [result.message for result in results if result.undone]
    failure_messages = [result.message for result in results if not result.undone]
    if any(
        applied_change.change.undoable and not result.undone
        for applied_change, result in zip(changes, results, strict=True)
    ):
        failure_messages.append(
            "The user can select changes with `agentkit undo --only` or --skip."
        )
    if not success_messages:
        raise AgentkitError(" ".join(["Nothing was undone.", *failure_messages]))
    return {"undone": success_messages, "not_undone": failure_messages}


def _get_turn_and_tools(ctx: Context) -> tuple[Turn, Mapping[str, Tool]]:
    if not (ctx.turn and ctx.tools):
        raise AgentkitError(f"{UNDO_TOOL_NAME} runs only within a turn. Use an AgentExecutor.")
    return ctx.turn, ctx.tools


def _find_targets(ctx: Context, turn: Turn, tools: Mapping[str, Tool]) -> list[AppliedChange]:
    """Return the changes that `/undo` would have listed before `turn` began."""
    if list_applied_changes(ctx, turn.conversation_id, turn.entries[0].turn):
        # A model that means to retract its own call would reverse an unrelated, earlier turn.
        raise AgentkitError(
            f"Nothing was undone: this turn has made changes, and {UNDO_TOOL_NAME} reverses only an"
            " earlier turn's. Ask to undo in a new message."
        )
    is_workspace_wide = _is_workspace_wide(ctx, turn)
    changes = find_last_changes(ctx, None if is_workspace_wide else turn.conversation_id)
    if not changes:
        scope = "workspace" if is_workspace_wide else "conversation"
        hint = " `agentkit undo` covers other conversations, and finds a renamed workspace."
        raise AgentkitError(
            f"Nothing to undo in this {scope} from the last {ctx.settings.undo_days} days.{hint}"
        )
    # Over HTTP, `tools` holds only the token's tools. POST /undo has the same requirement.
    if missing_tools := sorted(
        {applied_change.change.tool for applied_change in changes} - tools.keys()
    ):
        raise AgentkitError(
            f"Nothing was undone: the last changes were made by {', '.join(missing_tools)}, which "
            "is not available here. Run `agentkit undo`, load it with --tools, or use a token that"
            " may use it."
        )
    return changes


def _is_workspace_wide(ctx: Context, turn: Turn) -> bool:
    """Return whether `turn` is in an unnamed conversation whose earlier turns only called undo."""
    # An unnamed conversation's name is the prefix of its id.
    conversation = ctx.journal.find_conversation(turn.conversation_id[:8])
    if not conversation or conversation.id != turn.conversation_id:
        return False
    tools_by_turn: dict[int, set[str]] = {}
    for entry in ctx.journal.list_entries(turn.conversation_id, ModelReplyEvent):
        if isinstance(entry.event, ModelReplyEvent) and entry.turn != turn.entries[0].turn:
            tools_by_turn.setdefault(entry.turn, set()).update(
                call.tool for call in entry.event.calls
            )
    return all(tool_names == {UNDO_TOOL_NAME} for tool_names in tools_by_turn.values())


def _build_state(changes: list[AppliedChange]) -> dict[str, Any]:
    reversible_changes = [
        applied_change.change for applied_change in changes if applied_change.change.undoable
    ]
    return {
        "conversation": changes[0].entry.conversation,
        "turn": changes[0].entry.turn,
        "calls": [applied_change.change.id for applied_change in changes],
        "required_tools": sorted(
            {change.tool for change in reversible_changes if change.consent == "allow"}
        ),
    }
