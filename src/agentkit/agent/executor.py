"""`AgentExecutor`, the entry point that runs journalled conversation turns."""

import asyncio
import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from agentkit.agent.compaction import compact_turns
from agentkit.agent.graph import get_graph, run_graph
from agentkit.agent.loop import AgentLoop
from agentkit.agent.result import TurnResult, format_stop_report
from agentkit.agent.roles import add_roles_to_description
from agentkit.agent.token_budget import ContextUsage, compute_context_usage
from agentkit.agent.tool_selection import ToolSelection
from agentkit.agent.trace import Tracer, build_json_logger
from agentkit.errors import AgentkitError, TransientError, TurnLimitError
from agentkit.memory.buffer import BufferMemory
from agentkit.memory.episodes import record_episode
from agentkit.memory.pinned_ids import CHECKLIST_TOOL
from agentkit.models.calling_format import prime_prompt_cache
from agentkit.models.gateway import Gateway
from agentkit.settings import Settings
from agentkit.store.events import (
    ChangePreviewEvent,
    EphemeralEvent,
    JournalEntry,
    TurnEndedEvent,
    UserMessageEvent,
)
from agentkit.store.journal import ConversationLockError
from agentkit.store.turn_state import TurnState, reduce_turn
from agentkit.toolkit.approval import ApprovalPolicy, Approver, is_preview_confirmed
from agentkit.toolkit.contexts import Context, DelegateFunction, context
from agentkit.toolkit.direct_call import open_last_turn, open_new_turn
from agentkit.toolkit.discovery import load_tools
from agentkit.toolkit.runner import ToolRunner
from agentkit.toolkit.threads import run_sync
from agentkit.toolkit.tools import wrap_langchain_tool
from agentkit.toolkit.turn import EventListener, Turn

MAX_MESSAGE_CHARACTERS = 1_000_000
MAX_CONCURRENT_SUBAGENTS = 4
STALE_APPROVAL_NOTICE = (
    "Nothing was approved: the pending change may differ from the preview that you saw."
)


class AgentExecutor:
    """Tool-calling agent that runs a conversation one turn at a time.

    Args:
        tools: agentkit or LangChain tools. Default: `load_tools()`.
        memory: Conversation memory. If None, each `invoke` starts a new conversation.
        model: A LangChain chat model, or a name as in AGENTKIT_MODEL. Default: the `model` setting.
        verbose: Whether to print a trace of each step to stderr.
        max_iterations: Maximum model steps per turn. Default: the `max_iterations` setting (10).
        approve: Callback that receives each pending change and returns True or a `Decision`.
            Default: deny every change.
        context: User, workspace and settings. Default: the current user and working directory.
        gateway: A model gateway to share with other executors.
    """

    def __init__(
        self,
        tools: Sequence[BaseTool] | None = None,
        memory: BufferMemory | None = None,
        *,
        model: BaseChatModel | str | None = None,
        verbose: bool = False,
        max_iterations: int | None = None,
        approve: Approver | None = None,
        context: Context | None = None,
        gateway: Gateway | None = None,
    ) -> None:
        model_name, chat_model = (model, None) if isinstance(model, str) else (None, model)
        context = context or Context.open(Settings.load(model=model_name))
        settings = context.settings
        self.gateway = gateway or Gateway(settings, chat_model)
        self.context = self.gateway.bind_context(context)
        self.tools = (
            load_tools(settings=settings) if tools is None else [*map(wrap_langchain_tool, tools)]
        )
        self._selection_cache: tuple[list[object], ToolSelection] = [], ToolSelection([])
        self.memory = memory
        self.verbose = verbose
        self.max_iterations = settings.max_iterations if max_iterations is None else max_iterations
        if self.max_iterations < 1:
            raise ValueError(f"max_iterations must be at least 1, got {self.max_iterations}")
        self.approvals = ApprovalPolicy(approver=approve or (lambda _: False))

    def invoke(self, input: Mapping[str, Any] | str) -> dict[str, Any]:  # noqa: A002
        """Run one turn and return a dictionary with `output`, `status`, `calls` and `usage`.

        Raises:
            AgentkitError: If `input` is invalid or the turn ends with the status "error".
        """
        return run_sync(self.ainvoke(input))

    async def ainvoke(self, input: Mapping[str, Any] | str) -> dict[str, Any]:  # noqa: A002
        text = input if isinstance(input, str) else input.get("input")
        if not isinstance(text, str):
            raise AgentkitError(
                f"input must be a string, got {type(text).__name__}. "
                'Call invoke({"input": "..."}).'
            )
        result = await self.run_turn(text)
        if result.status == "error":
            raise AgentkitError(result.output)
        return {"input": text, **result.to_dict()}

    async def run_turn(
        self,
        text: str,
        attachments: Mapping[str, str] | None = None,
        approvals: ApprovalPolicy | None = None,
        listener: EventListener | None = None,
    ) -> TurnResult:
        """Run one turn for the user message `text`, and pass every event to `listener`.

        A failed turn is returned as a result with the status "error".

        Raises:
            AgentkitError: If `text` is blank or longer than `MAX_MESSAGE_CHARACTERS`.
        """
        if not text.strip():
            raise AgentkitError("The message is empty.")
        if len(text) > MAX_MESSAGE_CHARACTERS:
            raise AgentkitError(
                f"The message has {len(text):,} characters; the maximum is "
                f"{MAX_MESSAGE_CHARACTERS:,}. Put the text in a file."
            )
        ctx, memory = self.context, self.memory or BufferMemory()
        with open_new_turn(
            ctx, memory.open_conversation(ctx), self._build_listener(listener)
        ) as turn:
            time_note, prompts_version = ctx.time_prompt, ctx.prompts.version
            message = UserMessageEvent(
                text, str(ctx.workspace), attachments or {}, time_note, prompts_version
            )
            turn.record_event(replace(message, now=f"{ctx.now.isoformat()}[{ctx.settings.zone}]"))
            return await self._complete_turn(turn, memory, approvals or self.approvals)

    async def resume_turn(
        self,
        approvals: ApprovalPolicy | None = None,
        listener: EventListener | None = None,
        *,
        approve_waiting: bool = False,
        preview_digest: str | None = None,
    ) -> TurnResult:
        """Continue the last turn.

        Args:
            approve_waiting: Approve the pending changes. If they may differ from the preview that
                the caller saw, this and all preapprovals in `approvals` are ignored.
            preview_digest: `compute_preview_digest` of the changes that the caller saw.
        """
        ctx, memory = self.context, self.memory or BufferMemory()
        approvals = approvals or self.approvals
        with open_last_turn(
            ctx, memory.open_conversation(ctx), self._build_listener(listener)
        ) as turn:
            if not turn.entries:
                raise AgentkitError(f"Conversation {memory.name} has no turns. Send a message.")
            if (turn_workspace := turn.list_level_events(UserMessageEvent)[0].workspace) != str(
                ctx.workspace
            ):
                raise AgentkitError(
                    f"The turn started in workspace {turn_workspace}. Resume it from that"
                    " directory."
                )
            state = reduce_turn(turn.entries)
            _check_pending_tools_loaded(state, self._get_tool_selection())
            if approve_waiting and state.status != "done":
                if is_preview_confirmed(turn, state.pending_changes, preview_digest):
                    previewed_call_ids = [change.id for change in state.pending_changes]
                    approvals = replace(approvals, approved_call_ids=previewed_call_ids)
                else:
                    turn.emit_ephemeral_event(EphemeralEvent("notice", STALE_APPROVAL_NOTICE))
                    approvals = ApprovalPolicy(approvals.approver)
            if checklist_views := [
                call_result.view
                for call_result in state.calls
                if call_result.tool == CHECKLIST_TOOL and call_result.view
            ]:
                turn.emit_ephemeral_event(EphemeralEvent("checklist", checklist_views[-1].body))
            return await self._complete_turn(turn, memory, approvals)

    async def compact_conversation(self, listener: EventListener | None = None) -> int:
        """Compact the conversation into its summary and return the number of turns compacted."""
        if not (self.memory and self.memory.name):
            return 0
        ctx, memory = self.context, BufferMemory(self.memory.name)
        with open_last_turn(
            ctx, memory.open_conversation(ctx), self._build_listener(listener)
        ) as turn:
            if not turn.entries:
                return 0
            # A resumable turn must not be compacted.
            is_done = reduce_turn(turn.entries).status == "done"
            memory.sync_from_journal(ctx, math.inf if is_done else turn.entries[0].turn)
            if old_turns := memory.turns:
                await compact_turns(ctx, turn, self.gateway, memory, old_turns)
            return len(old_turns)

    async def measure_context_usage(self) -> ContextUsage:
        """Return the estimated context window usage before the next message."""
        ctx, memory = self.context, BufferMemory(self.memory.name if self.memory else None)
        model = await self.gateway.get_model(ctx)
        return compute_context_usage(
            ctx, model, self._system_prompt, self._get_tool_selection().core_tools, memory
        )

    @property
    def context(self) -> Context:
        return self._context

    @context.setter
    def context(self, value: Context) -> None:
        self._context = replace(value, delegate_tasks=self._build_delegate())

    def apply_context(self, context: Context) -> None:
        """Use the settings and prompts of `context` for subsequent turns."""
        self.gateway.apply_settings(context.settings)
        self.context = self.gateway.bind_context(context)
        self.max_iterations = context.settings.max_iterations

    async def preload_model(self) -> None:
        """Build the graph, load the model and prime its prompt cache before the first turn."""
        get_graph()
        model = await self.gateway.get_model(self.context)
        await prime_prompt_cache(
            model, self._system_prompt, self.context.prompts, self._get_tool_selection().core_tools
        )

    @property
    def _system_prompt(self) -> str:
        return self.context.prompts.render_template("system")

    def _get_tool_selection(self) -> ToolSelection:
        prompts = self.context.prompts
        cache_key: list[object] = [prompts, *self.tools]
        if [*map(id, self._selection_cache[0])] != [*map(id, cache_key)]:
            self._selection_cache = (
                cache_key,
                ToolSelection(
                    [
                        add_roles_to_description(wrap_langchain_tool(tool), prompts)
                        for tool in self.tools
                    ]
                ),
            )
        return self._selection_cache[1]

    def _build_delegate(self) -> DelegateFunction:
        semaphore, change_lock = asyncio.Semaphore(MAX_CONCURRENT_SUBAGENTS), asyncio.Lock()

        async def delegate_tasks(tasks: Sequence[tuple[str, str]]) -> list[dict[str, Any]]:
            from agentkit.agent.delegation import SubagentRunner

            subagent_runner = SubagentRunner(
                context(), self.gateway, self.max_iterations, semaphore, change_lock
            )
            return await subagent_runner.run_tasks(tasks)

        return delegate_tasks

    async def _complete_turn(
        self, turn: Turn, memory: BufferMemory, approvals: ApprovalPolicy
    ) -> TurnResult:
        memory.sync_from_journal(self.context, turn.entries[0].turn)
        selection = self._get_tool_selection()
        ctx = replace(self.context, turn=turn, delegate_tasks=self._build_delegate())
        runner = ToolRunner(ctx, turn, selection.tools, approvals)
        agent_loop = AgentLoop(
            runner, self.gateway, memory, self._system_prompt, self.max_iterations, selection
        )
        is_transient = False
        try:
            await run_graph(agent_loop)
            end_event = agent_loop.end_event or TurnEndedEvent("done")
        except TurnLimitError as error:
            end_event = TurnEndedEvent("limit", format_stop_report(turn, str(error)))
        except ConversationLockError:
            raise
        except AgentkitError as error:
            is_transient = isinstance(error, TransientError)
            end_event = TurnEndedEvent(
                "error",
                format_stop_report(turn, str(error))
                if turn.list_all_events(ChangePreviewEvent)
                else str(error),
            )
        except asyncio.CancelledError:
            turn.record_event(TurnEndedEvent("interrupted", "Stopped."))
            raise
        if turn.list_level_events(UserMessageEvent)[0].direct and (
            failed_calls := [
                call_result
                for call_result in reduce_turn(turn.entries).calls[:1]
                if call_result.status in ("error", "unknown")
            ]
        ):
            end_event = TurnEndedEvent("error", failed_calls[0].message)
        end_event = turn.record_event(end_event)
        if end_event.status == "done" and agent_loop.iteration_count:
            record_episode(ctx, turn, memory.turns)
        return TurnResult.from_turn(turn, str(memory.name), is_transient=is_transient)

    def _build_listener(self, listener: EventListener | None) -> EventListener:
        listeners = [listener, build_json_logger(self.context)]
        if self.verbose:
            listeners.append(Tracer(lambda line: print(line, file=sys.stderr)))

        def dispatch_event(event: JournalEntry | EphemeralEvent) -> None:
            for event_listener in filter(None, listeners):
                event_listener(event)

        return dispatch_event


def _check_pending_tools_loaded(state: TurnState, selection: ToolSelection) -> None:
    """Raise if a pending change's tool is not in `selection`, since resuming would discard it."""
    for change in state.changes.values():
        is_pending = change.id not in state.results or change in state.pending_changes
        if is_pending and change.tool not in selection.tools:
            raise AgentkitError(f"This turn needs the tool {change.tool}. Load it with --tools.")
