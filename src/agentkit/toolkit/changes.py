"""Lifecycle of a change call: preview, approval, journalling and at-most-once execution."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from agentkit.errors import AgentkitError, OutcomeUnknownError
from agentkit.store.events import (
    ApprovalEvent,
    ChangePreviewEvent,
    ChangeStartedEvent,
    EphemeralEvent,
    PermissionEvent,
    ToolCall,
    ToolResultEvent,
    UndoEvent,
    encode_event,
)
from agentkit.store.journal import ConversationLockError
from agentkit.store.turn_state import collect_tool_results
from agentkit.toolkit.approval import ApprovalPolicy
from agentkit.toolkit.arguments import bind_arguments, repair_arguments
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.results import build_error_result, build_success_result, to_json
from agentkit.toolkit.secret_patterns import SECRET_PLACEHOLDER
from agentkit.toolkit.threads import run_in_daemon_thread
from agentkit.toolkit.tools import Preview, Tool
from agentkit.toolkit.turn import Turn, build_interrupted_result

MAX_INVALID_EDITS = 5
# The event loop references tasks weakly, and a change must keep running after its turn times out.
_running_changes: set[asyncio.Future[ToolResultEvent]] = set()


class PendingChange:
    """Call to a change tool that has no final result yet."""

    def __init__(self, tools: Mapping[str, Tool], call: ToolCall, ctx: Context, turn: Turn) -> None:
        self.tools, self.call, self.ctx, self.turn = tools, call, ctx, turn
        self.tool = tools[call.tool]
        self.timeout = self.tool.timeout or ctx.settings.tool_timeout

    async def approve_and_apply(self, approvals: ApprovalPolicy) -> ToolResultEvent:
        """Preview, approve and apply the change, resuming from the last journalled stage."""
        call, turn = self.call, self.turn
        change = next(
            (
                event
                for event in reversed(turn.list_all_events(ChangePreviewEvent))
                if event.id == call.id
            ),
            None,
        )
        if change is None:
            if original_result := self._record_duplicate_result(call.args):
                return original_result
            change = await self._preview_change(call.args)
            if original_result := self._record_duplicate_result(change.args):
                return original_result
            change = turn.record_event(change)
        approval = next(
            (event for event in turn.list_all_events(ApprovalEvent) if event.id == call.id), None
        )
        invalid_edit_count = 0
        while approval is None:
            decision = await approvals.request_decision(change, turn)
            if decision is None:
                pending_result = ToolResultEvent(call.id, call.tool, change.args, "needs_approval")
                return turn.record_event(replace(pending_result, message=change.preview))
            if decision.args is not None:
                try:
                    edited_change = await self._preview_change(
                        repair_arguments(self.tool, decision.args)
                    )
                except AgentkitError as error:
                    invalid_edit_count += 1
                    if invalid_edit_count == MAX_INVALID_EDITS:
                        raise
                    turn.emit_ephemeral_event(EphemeralEvent("notice", str(error)))
                else:
                    change = turn.record_event(edited_change)
                continue
            approval = turn.record_event(ApprovalEvent(call.id, decision.approved, decision.reason))
            if decision.approved and decision.always:
                turn.record_event(PermissionEvent(call.tool, granted=True, scope=change.scope))
        if not approval.approved:
            reason = f" Reason: {approval.reason}" if approval.reason else ""
            message = f"Declined: {change.preview}.{reason}"
            return turn.record_event(
                ToolResultEvent(call.id, call.tool, change.args, "denied", message=message)
            )
        return await self._apply_change(change)

    def _record_duplicate_result(self, args: Mapping[str, Any]) -> ToolResultEvent | None:
        """Record and return a copy of the result of an identical change in this turn, if any."""
        results_by_call_id = collect_tool_results(self.turn.entries)
        bound_args = bind_arguments(self.tool, args)
        undone_call_ids = {
            candidate.id for candidate in self.turn.list_all_events(UndoEvent) if candidate.undone
        }
        later_changes: list[ChangePreviewEvent] = []
        for change in reversed(self.turn.list_all_events(ChangePreviewEvent)):
            original_result = results_by_call_id.get(change.id)
            if (
                original_result is None
                or original_result.status == "needs_approval"
                or change.id in undone_call_ids
            ):
                continue
            is_same_call = change.tool == self.tool.name and any(
                self._is_same_request(bind_arguments(self.tool, candidate), bound_args)
                for candidate in (change.asked, change.args)
            )
            if is_same_call and not self._can_rerun(original_result, later_changes):
                return self.turn.record_event(
                    self._build_duplicate_result(original_result, later_changes)
                )
            if original_result.status == "ok":
                later_changes.append(change)
        return None

    def _is_same_request(self, args: Mapping[str, Any], other_args: Mapping[str, Any]) -> bool:
        if args == other_args or not (request_key := self.tool.request_key):
            return args == other_args
        try:
            return request_key(**args) == request_key(**other_args)
        except AgentkitError:
            return False  # The preview reports invalid arguments.

    def _build_duplicate_result(
        self, original_result: ToolResultEvent, later_changes: Sequence[ChangePreviewEvent]
    ) -> ToolResultEvent:
        note = "This turn already made this call, so it was not repeated."
        duplicate_result = replace(
            original_result,
            id=self.call.id,
            message=f"{note} {original_result.message}".strip(),
            seconds=0,
            repeat=True,
        )
        resources = [self.tool.get_resource(original_result.args)]
        if isinstance(original_result.result, dict):
            resources.append(original_result.result.get("id"))
        # The original result is stale if a later change targeted the same resource (book, cancel).
        is_overridden = any(
            self.tools[change.tool].get_resource(change.args) in resources
            for change in later_changes
            if change.args and change.tool in self.tools
        )
        if original_result.status == "ok" and is_overridden:
            message = f"{note} A later change may have overridden it. Ask again in a new message."
            return replace(
                duplicate_result, status="error", result=None, view=None, message=message
            )
        return duplicate_result

    def _can_rerun(
        self, original_result: ToolResultEvent, later_changes: Sequence[ChangePreviewEvent]
    ) -> bool:
        if original_result.status == "error":
            # A retry is safe if the call had no side effects, or a later change may have fixed it.
            return ChangeStartedEvent(original_result.id) not in self.turn.list_all_events(
                ChangeStartedEvent
            ) or bool(later_changes)
        return original_result.status == "ok" and self.tool.rerun and bool(later_changes)

    async def _preview_change(self, args: Mapping[str, Any]) -> ChangePreviewEvent:
        async with asyncio.timeout(self.timeout):
            change = await run_in_daemon_thread(lambda: self._build_preview_event(args))
        change_json = encode_event(replace(change, diff="", preview=""))
        if self.turn.redact.redact_event(change, change_json) != change_json:
            raise AgentkitError(
                f"The arguments of {self.tool.name} contain a secret, which cannot be journalled. "
                "Remove it from the arguments."
            )
        return change

    def _build_preview_event(self, args: Mapping[str, Any]) -> ChangePreviewEvent:
        tool = self.tool
        if tool.preview:
            raw_preview = tool.preview(**bind_arguments(tool, args))
        else:
            raw_preview = (
                f"{tool.name}({', '.join(f'{key}={value!r}' for key, value in args.items())})"
            )
        preview = Preview(raw_preview) if isinstance(raw_preview, str) else raw_preview
        if SECRET_PLACEHOLDER in str(args):
            note = f"it has the literal text {SECRET_PLACEHOLDER}, not the value that was masked"
            preview = replace(preview, text=f"{preview.text} ({note})", consent="ask")
        return ChangePreviewEvent(
            id=self.call.id,
            tool=tool.name,
            args=args if preview.args is None else repair_arguments(tool, to_json(preview.args)),
            asked=self.call.args,
            preview=preview.text,
            workspace=str(self.ctx.workspace),
            diff=preview.diff,
            state=to_json(preview.state),
            consent=preview.consent,
            atomic=preview.atomic and tool.func is not None,
            undoable=preview.undoable and tool.undo is not None,
            scope=preview.scope,
        )

    async def _apply_change(self, change: ChangePreviewEvent) -> ToolResultEvent:
        call = replace(self.call, args=change.args)
        result_future: asyncio.Future[ToolResultEvent]
        if change.atomic:
            result_future = run_in_daemon_thread(
                lambda: self._apply_in_transaction(call, change), is_change=True
            )
        else:
            async with asyncio.timeout(self.timeout):
                await run_in_daemon_thread(lambda: self._verify_preview(change))
            self.turn.record_event(ChangeStartedEvent(call.id), durable=True)
            if self.tool.func:
                result_future = run_in_daemon_thread(lambda: self._apply_sync(call), is_change=True)
            else:
                result_future = asyncio.ensure_future(self._apply_async(call))
        _running_changes.add(result_future)
        result_future.add_done_callback(_running_changes.discard)
        # A started change cannot be cancelled. It records its own result when it finishes.
        try:
            await asyncio.wait([result_future], timeout=None if change.atomic else self.timeout)
        except asyncio.CancelledError:
            if not change.atomic and call.id in (
                pending_call.id for pending_call in self.turn.list_unanswered_calls()
            ):
                self.turn.record_event(build_interrupted_result(call))
            raise
        if result_future.done():
            return result_future.result()
        return self.turn.record_event(
            build_interrupted_result(call, f"did not end within {self.timeout:g} s")
        )

    def _verify_preview(self, change: ChangePreviewEvent) -> None:
        current_preview = self._build_preview_event(change.args)
        if (current_preview.state, current_preview.consent, current_preview.atomic) != (
            change.state,
            change.consent,
            change.atomic,
        ):
            raise AgentkitError(
                f"Not done, because the state changed after the preview ({change.preview}). "
                "Ask again for a new preview."
            )

    def _apply_in_transaction(self, call: ToolCall, change: ChangePreviewEvent) -> ToolResultEvent:
        """Apply `change` and journal its result in one transaction."""
        start_time = time.perf_counter()
        with self.ctx.db.begin_transaction():
            self._verify_preview(change)
            return_value = self.tool.func(**bind_arguments(self.tool, call.args))  # type: ignore[misc]
            entry = self.turn.store_event(
                build_success_result(self.tool, call, return_value, start_time)
            )
        self.turn.emit_entry(entry)
        return entry.event  # type: ignore[return-value]

    def _apply_sync(self, call: ToolCall) -> ToolResultEvent:
        start_time = time.perf_counter()
        try:
            return_value = self.tool.func(**bind_arguments(self.tool, call.args))  # type: ignore[misc]
        except (Exception, SystemExit) as error:
            return self._record_result(_build_change_failure(call, error, start_time))
        return self._record_result(build_success_result(self.tool, call, return_value, start_time))

    async def _apply_async(self, call: ToolCall) -> ToolResultEvent:
        start_time = time.perf_counter()
        try:
            return_value = await self.tool.coroutine(**bind_arguments(self.tool, call.args))  # type: ignore[misc]
        except (Exception, SystemExit) as error:
            return self._record_result(_build_change_failure(call, error, start_time))
        return self._record_result(build_success_result(self.tool, call, return_value, start_time))

    def _record_result(self, result: ToolResultEvent) -> ToolResultEvent:
        try:
            entry = self.turn.store_event(result, durable=True, skip_epoch_check=True)
        except AgentkitError as error:
            # The change was applied, so abort the turn instead of reporting a tool failure.
            raise ConversationLockError(
                f"{result.tool} ended, but could not be recorded. {error}"
            ) from error
        self.turn.emit_entry(entry)
        return entry.event  # type: ignore[return-value]


def _build_change_failure(
    call: ToolCall, error: BaseException, start_time: float
) -> ToolResultEvent:
    result = build_error_result(call, error, start_time)
    if isinstance(error, OutcomeUnknownError | TimeoutError):
        return replace(result, status="unknown", message=f"Outcome unknown: {result.message}")
    return result
