"""Sub-agent execution: each task is a child call of `delegate` with its own graph run.

Sub-agents record their events in the parent's turn. They therefore share its approvals, limits,
undo and trace, and a resumed turn continues each sub-agent from its last recorded event.
"""

import asyncio
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.runnables.config import var_child_runnable_config

from agentkit.agent.graph import run_graph
from agentkit.agent.loop import AgentLoop
from agentkit.agent.result import format_stop_report
from agentkit.agent.roles import get_role
from agentkit.agent.tool_selection import ToolSelection
from agentkit.errors import AgentkitError, ApprovalPendingError, TurnLimitError
from agentkit.memory.buffer import BufferMemory
from agentkit.models.gateway import Gateway
from agentkit.store.database import DatabaseDisconnectedError
from agentkit.store.events import (
    CallStatus,
    EphemeralEvent,
    HandoffEvent,
    JournalEntry,
    ModelReplyEvent,
    ToolCall,
    ToolResultEvent,
    TurnEndedEvent,
    UserMessageEvent,
    View,
)
from agentkit.store.journal import ConversationLockError
from agentkit.store.turn_state import SUBAGENT_CALL_PREFIX, collect_tool_results
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.runner import ToolRunner
from agentkit.toolkit.turn import Turn

MAIN_AGENT_NAME = "main"
_CALL_STATUS_BY_TURN_STATUS: dict[str, CallStatus] = {
    "done": "ok",
    "needs_approval": "needs_approval",
}


@dataclass(frozen=True)
class _SubagentToolRunner(ToolRunner):
    """Tool runner that serializes changes and approval prompts across concurrent sub-agents."""

    change_lock: asyncio.Lock = field(kw_only=True)

    async def run_call(self, call: ToolCall) -> ToolResultEvent:
        if not self.is_change(call):
            return await super().run_call(call)
        async with self.change_lock:
            return await super().run_call(call)


class SubagentRunner:
    """Runner for the sub-agents of one `delegate` call.

    All instances in a turn share one `semaphore`, which limits concurrency, and one `change_lock`.
    """

    def __init__(
        self,
        ctx: Context,
        gateway: Gateway,
        max_iterations: int,
        semaphore: asyncio.Semaphore,
        change_lock: asyncio.Lock,
    ) -> None:
        if not (ctx.approvals and ctx.turn):
            raise AgentkitError("Sub-agents require an active turn. Use an AgentExecutor.")
        self._ctx, self._approvals, self._turn = ctx, ctx.approvals, ctx.turn
        self._gateway, self._max_iterations = gateway, max_iterations
        self._semaphore, self._change_lock = semaphore, change_lock

    async def run_tasks(self, tasks: Sequence[tuple[str, str]]) -> list[dict[str, Any]]:
        """Run `tasks`, as (agent name, task text) pairs, concurrently and return one report each.

        Raises:
            ApprovalPendingError: If a sub-agent's change needs approval.
        """
        turn = self._turn
        if not turn.list_level_events(ModelReplyEvent):
            calls = [
                ToolCall(
                    f"task_{secrets.token_hex(6)}",
                    SUBAGENT_CALL_PREFIX + agent_name,
                    {"task": task},
                )
                for agent_name, task in tasks
            ]
            turn.record_event(ModelReplyEvent(calls=calls, rendered=True))
        try:
            async with asyncio.TaskGroup() as task_group:
                for call in turn.list_unanswered_calls():
                    task_group.create_task(self._run_task(call))
        except ExceptionGroup as error_group:
            raise error_group.exceptions[0] from None
        if pending_previews := turn.format_pending_previews():
            raise ApprovalPendingError(pending_previews)
        results_by_id = collect_tool_results(turn.entries)
        return [
            results_by_id[call.id].result
            for call in turn.list_level_events(ModelReplyEvent)[0].calls
        ]

    async def _run_task(self, call: ToolCall) -> None:
        """Run the sub-agent task in `call` and record its result in the parent turn."""
        # An inherited config would make this a child run that streams into the parent's answer.
        var_child_runnable_config.set(None)
        agent_name, task = call.tool.removeprefix(SUBAGENT_CALL_PREFIX), call.args["task"]
        turn = replace(self._turn.nest_under_call(call.id), listener=self._forward_event)
        async with self._semaphore:
            start_time = time.perf_counter()
            turn.emit_ephemeral_event(EphemeralEvent("running", call.tool, call.id))
            if not turn.list_level_events(UserMessageEvent):
                turn.record_event(HandoffEvent(MAIN_AGENT_NAME, agent_name, task))
                turn.record_event(
                    UserMessageEvent(task, str(self._ctx.workspace), notes=self._ctx.time_prompt)
                )
            end_event = await self._run_subagent(agent_name, turn)
        status = _CALL_STATUS_BY_TURN_STATUS.get(end_event.status, "error")
        if status != "needs_approval":
            turn.record_event(HandoffEvent(agent_name, MAIN_AGENT_NAME, end_event.message))
        report = {
            "agent": agent_name,
            "task": task,
            "status": end_event.status,
            "output": end_event.message,
        }
        elapsed_seconds = round(time.perf_counter() - start_time, 4)
        result_event = ToolResultEvent(
            call.id, call.tool, call.args, status, report, seconds=elapsed_seconds
        )
        if status == "ok":
            self._turn.record_event(replace(result_event, view=View(end_event.message)))
        else:
            self._turn.record_event(replace(result_event, message=end_event.message))

    async def _run_subagent(self, agent_name: str, turn: Turn) -> TurnEndedEvent:
        """Run one sub-agent and return an end event that holds its report or failure message."""
        ctx, prompts = replace(self._ctx, turn=turn), self._ctx.prompts
        try:
            role = get_role(prompts, agent_name)
            selection = ToolSelection(role.select_tools(ctx.tools.values()))
            runner = _SubagentToolRunner(
                ctx, turn, selection.tools, self._approvals, change_lock=self._change_lock
            )
            prompt_parts = (
                prompts.render_template("system"),
                prompts.render_template("delegate", role=role.instructions),
            )
            system_prompt = "\n\n".join(prompt_parts)
            agent_loop = AgentLoop(
                runner,
                self._gateway,
                BufferMemory(),
                system_prompt,
                self._max_iterations,
                selection,
            )
            await run_graph(agent_loop)
        except ConversationLockError, DatabaseDisconnectedError:
            raise
        except AgentkitError as error:
            failure_message = (
                format_stop_report(turn, str(error))
                if turn.list_level_events(ModelReplyEvent)
                else str(error)
            )
            return TurnEndedEvent(
                "limit" if isinstance(error, TurnLimitError) else "error", failure_message
            )
        if pending_previews := turn.format_pending_previews():
            return TurnEndedEvent("needs_approval", pending_previews)
        return TurnEndedEvent("done", agent_loop.answer)

    def _forward_event(self, event: JournalEntry | EphemeralEvent) -> None:
        """Forward `event` to the parent's listener, unless it is streamed sub-agent text."""
        if isinstance(event, JournalEntry) or event.kind not in ("text", "reasoning", "restart"):
            self._turn.listener(event)
