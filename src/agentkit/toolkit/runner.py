"""Execution path for every tool call, whether from the model, a command, the autopilot or MCP."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from tenacity import (
    AsyncRetrying,
    retry_if_exception_type,
    stop_after_attempt,
    wait_chain,
    wait_fixed,
)

from agentkit.errors import TransientError, build_unknown_name_error
from agentkit.store.database import DatabaseDisconnectedError
from agentkit.store.events import ChangeStartedEvent, EphemeralEvent, ToolCall, ToolResultEvent
from agentkit.store.journal import ConversationLockError
from agentkit.store.turn_state import collect_tool_results
from agentkit.toolkit.approval import ApprovalPolicy
from agentkit.toolkit.arguments import bind_arguments, repair_arguments
from agentkit.toolkit.changes import PendingChange
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.results import build_error_result, build_success_result
from agentkit.toolkit.threads import run_in_daemon_thread
from agentkit.toolkit.tools import Tool
from agentkit.toolkit.turn import Turn, build_interrupted_result

MAX_PARALLEL_READS = 8
READ_RETRY_DELAYS = (0.1, 0.4)


@dataclass(frozen=True)
class ToolRunner:
    """Executor that validates, approves, runs and journals the tool calls of one turn."""

    ctx: Context
    turn: Turn
    tools: Mapping[str, Tool]
    approvals: ApprovalPolicy

    async def run_call(self, call: ToolCall) -> ToolResultEvent:
        """Run `call` and record its result. A tool's exception becomes an error result."""
        start_time = time.perf_counter()
        self.turn.emit_ephemeral_event(EphemeralEvent("running", call.tool, call.id))
        try:
            if ChangeStartedEvent(call.id) in self.turn.list_all_events(ChangeStartedEvent):
                return self.turn.record_event(build_interrupted_result(call))
            if call.tool not in self.tools:
                raise build_unknown_name_error("tool", call.tool, self.tools)
            if call.problem:
                return self.reject_call(call, call.problem)
            tool = self.tools[call.tool]
            call = replace(call, args=repair_arguments(tool, call.args))
            nested_turn = self.turn.nest_under_call(call.id)
            ctx = replace(
                self.ctx,
                turn=nested_turn,
                call_id=call.id,
                tool_name=tool.name,
                tools=self.tools,
                approvals=self.approvals,
            )
            with ctx.activate():
                if tool.effect == "change":
                    return await PendingChange(self.tools, call, ctx, self.turn).approve_and_apply(
                        self.approvals
                    )
                result = self._find_cached_result(tool, call) or build_success_result(
                    tool, call, await self._run_read_tool(tool, call), start_time
                )
        except ConversationLockError, DatabaseDisconnectedError:
            # These are not tool failures: leave the call unanswered so that a resume can run it.
            raise
        except (Exception, SystemExit) as error:
            result = build_error_result(call, error, start_time)
        return self.turn.record_event(result)

    def reject_call(self, call: ToolCall, reason: str) -> ToolResultEvent:
        return self.turn.record_event(
            ToolResultEvent(call.id, call.tool, call.args, "error", message=reason)
        )

    def is_change(self, call: ToolCall) -> bool:
        return call.tool in self.tools and (
            self.tools[call.tool].effect == "change" or self.tools[call.tool].ordered
        )

    async def _run_read_tool(self, tool: Tool, call: ToolCall) -> Any:
        args = bind_arguments(tool, call.args)

        async def invoke_tool() -> Any:
            if tool.coroutine:
                return await tool.coroutine(**args)
            return await run_in_daemon_thread(lambda: tool.func(**args))  # type: ignore[misc]

        retrying = AsyncRetrying(
            retry=retry_if_exception_type((TransientError, ConnectionError)),
            wait=wait_chain(*map(wait_fixed, READ_RETRY_DELAYS)),
            stop=stop_after_attempt(len(READ_RETRY_DELAYS) + 1),
            reraise=True,
        )
        settings = self.ctx.settings
        remaining_seconds = settings.turn_timeout - self.turn.stopwatch.elapsed_seconds
        async with asyncio.timeout(tool.timeout or min(settings.tool_timeout, remaining_seconds)):
            return await retrying(invoke_tool)

    def _find_cached_result(self, tool: Tool, call: ToolCall) -> ToolResultEvent | None:
        if not tool.cache:
            return None
        cutoff_time = datetime.now(UTC) - timedelta(seconds=tool.cache)
        for entry in reversed(
            self.turn.journal.list_entries_since(
                ToolResultEvent, cutoff_time, self.turn.conversation_id
            )
        ):
            cached_result = entry.event
            if isinstance(cached_result, ToolResultEvent) and (
                cached_result.tool,
                cached_result.args,
                cached_result.status,
                cached_result.repeat,
            ) == (
                tool.name,
                call.args,
                "ok",
                False,
            ):
                return replace(cached_result, id=call.id, seconds=0, repeat=True)
        return None


class ToolCallBatch:
    """Tool calls of one reply. Reads run concurrently; each change is an ordering barrier."""

    def __init__(self, runner: ToolRunner, calls: Sequence[ToolCall]) -> None:
        self._runner = runner
        self._calls = list(calls)
        self._finished_events = {call.id: asyncio.Event() for call in calls}
        self._read_semaphore = asyncio.Semaphore(MAX_PARALLEL_READS)

    async def run_call(self, call_id: str) -> ToolResultEvent:
        runner = self._runner
        index, call = next(
            (call_index, candidate)
            for call_index, candidate in enumerate(self._calls)
            if candidate.id == call_id
        )
        is_change = runner.is_change(call)
        dependencies = [
            candidate
            for candidate in self._calls[:index]
            if is_change or runner.is_change(candidate)
        ]
        for dependency in dependencies:
            await self._finished_events[dependency.id].wait()
        async with self._read_semaphore:
            result = self._check_preconditions(call, dependencies) or await runner.run_call(call)
        self._finished_events[call_id].set()
        return result

    def _check_preconditions(
        self, call: ToolCall, dependencies: Sequence[ToolCall]
    ) -> ToolResultEvent | None:
        """Return the result of `call` if it must not start, or None if it can run."""
        runner, turn = self._runner, self._runner.turn
        if turn.stopwatch.elapsed_seconds > runner.ctx.settings.turn_timeout:
            return runner.reject_call(call, "Not run: the turn reached its time limit.")
        if not runner.is_change(call):
            return None
        results_by_call_id = collect_tool_results(turn.entries)
        if call.id in results_by_call_id and results_by_call_id[call.id].status != "needs_approval":
            return results_by_call_id[call.id]
        for dependency in dependencies:
            if results_by_call_id[dependency.id].status == "unknown":
                return runner.reject_call(
                    call, f"Not run: it is unknown whether {dependency.tool} ended."
                )
            if results_by_call_id[dependency.id].status == "needs_approval":
                message = f"{call.tool} is previewed once {dependency.tool} is approved or declined"
                pending_result = ToolResultEvent(
                    call.id, call.tool, call.args, "needs_approval", message=message
                )
                return turn.record_event(pending_result)
        return None
