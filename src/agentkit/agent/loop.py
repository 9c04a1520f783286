"""The agent loop: the state and logic behind each model step of one graph run."""

import asyncio
import json
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from agentkit.agent.compaction import try_compact_turns
from agentkit.agent.result import format_call_result
from agentkit.agent.token_budget import compute_token_budget
from agentkit.agent.tool_selection import ToolSelection
from agentkit.errors import TurnLimitError
from agentkit.memory.buffer import BufferMemory
from agentkit.memory.episode_extraction import get_user_text
from agentkit.memory.messages import estimate_message_tokens
from agentkit.memory.retrieval import retrieve_memories
from agentkit.models.calling_format import build_caller, prime_prompt_cache
from agentkit.models.gateway import Gateway
from agentkit.models.model import ContextLengthError, Model
from agentkit.models.replies import StreamCallbackHandler, parse_reply
from agentkit.store.events import (
    ChangePreviewEvent,
    MemoryRecallEvent,
    ModelReplyEvent,
    ToolCall,
    TurnEndedEvent,
    UserMessageEvent,
)
from agentkit.store.turn_state import collect_tool_results
from agentkit.toolkit.pagination import compute_page_size
from agentkit.toolkit.runner import ToolCallBatch, ToolRunner
from agentkit.toolkit.threads import run_in_daemon_thread
from agentkit.toolkit.tools import Tool

MAX_IDENTICAL_CALLS = 3
MAX_BUDGET_REDUCTIONS = 4
ModelCaller = Callable[[BaseChatModel, Sequence[BaseMessage], list[object]], Awaitable[AIMessage]]


@dataclass
class AgentLoop:
    runner: ToolRunner
    gateway: Gateway
    memory: BufferMemory
    system_prompt: str
    max_iterations: int
    selection: ToolSelection
    stream_handler: StreamCallbackHandler = field(init=False)
    batch: ToolCallBatch | None = None
    end_event: TurnEndedEvent | None = None
    answer: str = ""
    iteration_count: int = 0
    _budget_cache: tuple[object, tuple[int, int]] = (None, (0, 0))

    def __post_init__(self) -> None:
        self.stream_handler = StreamCallbackHandler(self.runner.turn.emit_ephemeral_event)

    async def run_iteration(self, call_model: ModelCaller) -> Sequence[ToolCall]:
        """Run one model step and return the tool calls to execute, or none if the turn ended."""
        turn = self.runner.turn
        replies = turn.list_level_events(ModelReplyEvent)
        last_reply = replies[-1] if replies else None
        if last_reply and (pending_calls := turn.list_unanswered_calls()):
            if self.batch is None:
                # A resumed turn executes the journalled calls without a new model request.
                return self._start_batch(
                    last_reply.calls[last_reply.calls.index(pending_calls[0]) :]
                )
            self.end_event = TurnEndedEvent(
                "needs_approval", f"Waiting for approval: {turn.format_pending_previews()}"
            )
            return ()
        if last_reply is None or (last_reply.calls and not last_reply.rendered):
            self._check_limits(replies)
            last_reply = turn.record_event(await self._request_model_reply(call_model))
        elif last_reply.calls:
            results_by_id = collect_tool_results(turn.entries)
            text = "\n\n".join(
                format_call_result(results_by_id[call.id]) for call in last_reply.calls
            )
            last_reply = turn.record_event(ModelReplyEvent(text, rendered=True))
        if not last_reply.calls:
            self.end_event, self.answer = TurnEndedEvent("done"), last_reply.text
        return self._start_batch(last_reply.calls)

    def _start_batch(self, calls: Sequence[ToolCall]) -> Sequence[ToolCall]:
        self.batch = ToolCallBatch(self.runner, calls)
        return calls

    def _check_limits(self, replies: Sequence[ModelReplyEvent]) -> None:
        turn = self.runner.turn
        if self.iteration_count and (tool_name := _find_repeated_tool_call(replies, self.runner)):
            raise TurnLimitError(
                f"Stopped: {tool_name} was called {MAX_IDENTICAL_CALLS} times with the same result."
            )
        if self.iteration_count >= self.max_iterations:
            raise TurnLimitError(
                f"Stopped at the limit of {self.max_iterations} steps (--max-iterations)."
            )
        if turn.stopwatch.elapsed_seconds > self.runner.ctx.settings.turn_timeout:
            raise self._build_timeout_error()
        self.iteration_count += 1

    def _build_timeout_error(self) -> TurnLimitError:
        timeout_seconds = self.runner.ctx.settings.turn_timeout
        return TurnLimitError(
            f"Stopped at the time limit of {timeout_seconds:g} s (AGENTKIT_TURN_TIMEOUT)."
        )

    async def _request_model_reply(self, call_model: ModelCaller) -> ModelReplyEvent:
        ctx, turn = self.runner.ctx, self.runner.turn
        tools = self.selection.select_tools(turn, self.memory.list_recent_tools())
        model = await self.gateway.get_model(ctx)
        with turn.stopwatch.pause_timing():
            await prime_prompt_cache(
                model, self.system_prompt, ctx.prompts, self.selection.core_tools
            )
        await self._prepare_memory(model, tools)

        async def attempt_request(active_model: Model) -> tuple[AIMessage, int]:
            nonlocal model
            model = active_model
            return await self._send_request(call_model, model, tools)

        self.stream_handler.reset_stream()
        try:
            async with asyncio.timeout(ctx.settings.turn_timeout - turn.stopwatch.elapsed_seconds):
                message = await self.gateway.send_request(ctx, attempt_request)
        except TimeoutError:
            raise self._build_timeout_error() from None
        used_call_ids = self.memory.call_ids | {
            call.id for reply in turn.list_all_events(ModelReplyEvent) for call in reply.calls
        }
        return parse_reply(
            message, self.stream_handler, model.name, self.runner.tools, used_call_ids
        )

    async def _prepare_memory(self, model: Model, tools: Sequence[Tool]) -> None:
        """Compact the history if necessary, and record the memories retrieved for the message."""
        ctx, turn, memory = self.runner.ctx, self.runner.turn, self.memory
        _, token_budget = self._get_token_budget(model, tools)
        old_turns = memory.select_turns_to_compact(
            turn, token_budget, compute_page_size(model.context_window)
        )
        await try_compact_turns(ctx, turn, self.gateway, memory, old_turns)
        if any(map(turn.list_level_events, (ModelReplyEvent, MemoryRecallEvent))):
            return
        recall_event = await retrieve_memories(
            ctx,
            turn,
            memory,
            # A sub-agent's context has its parent's tools.
            ctx.tools or self.runner.tools,
            token_budget // 6,
            uses_native_tools=model.uses_native_tools,
        )
        if not model.uses_native_tools:
            from agentkit.models.local.request_context import add_request_context

            user_texts = [
                *map(get_user_text, memory.turns),
                turn.list_level_events(UserMessageEvent)[0].text,
            ]
            recall_event = await run_in_daemon_thread(
                lambda: add_request_context(ctx, tools, user_texts, recall_event)
            )
        if recall_event:
            turn.record_event(recall_event)

    def _get_token_budget(self, model: Model, tools: Sequence[Tool]) -> tuple[int, int]:
        """Return the cached result of `compute_token_budget` for `model` and `tools`."""
        if self._budget_cache[0] != (cache_key := (model.name, *map(id, tools))):
            self._budget_cache = (
                cache_key,
                compute_token_budget(model, self.system_prompt, self.runner.ctx.prompts, tools),
            )
        return self._budget_cache[1]

    async def _send_request(
        self, call_model: ModelCaller, model: Model, tools: Sequence[Tool]
    ) -> tuple[AIMessage, int]:
        """Return the reply and estimated input tokens, halving the history on context overflow."""
        ctx, turn, page_characters = (
            self.runner.ctx,
            self.runner.turn,
            compute_page_size(model.context_window),
        )
        prefix_tokens, token_budget = self._get_token_budget(model, tools)
        reduction_count = 0
        while True:
            history = self.memory.build_history(turn, token_budget, page_characters)
            self.stream_handler.reset_stream(discard_text=True)
            try:
                messages = [SystemMessage(self.system_prompt), *history]
                reply = await call_model(
                    build_caller(model, ctx), messages, model.prepare_tools(tools)
                )
            except ContextLengthError:
                reduction_count += 1
                token_budget = min(token_budget, estimate_message_tokens(history)) // 2
                reduced_history = self.memory.build_history(turn, token_budget, page_characters)
                if reduction_count > MAX_BUDGET_REDUCTIONS or estimate_message_tokens(
                    reduced_history
                ) >= estimate_message_tokens(history):
                    raise
            else:
                # The estimate is needed only if the endpoint reports no usage.
                return (
                    reply,
                    0 if reply.usage_metadata else prefix_tokens + estimate_message_tokens(history),
                )


def _find_repeated_tool_call(replies: Sequence[ModelReplyEvent], runner: ToolRunner) -> str | None:
    """Return any tool with `MAX_IDENTICAL_CALLS` identical results since the last change."""
    results_by_id = collect_tool_results(runner.turn.entries)
    change_ids = {change.id for change in runner.turn.list_all_events(ChangePreviewEvent)}
    call_counts: Counter[tuple[str, str]] = Counter()
    for reply in replies:
        results = [results_by_id[call.id] for call in reply.calls]
        if any(
            call_result.id in change_ids and call_result.status == "ok" for call_result in results
        ):
            call_counts.clear()
        signatures = (
            (call_result.tool, [call_result.args, call_result.status, call_result.result])
            for call_result in results
        )
        call_counts.update(
            {
                (tool_name, json.dumps(signature, sort_keys=True))
                for tool_name, signature in signatures
            }
        )
    return next(
        (
            tool_name
            for (tool_name, _), count in call_counts.items()
            if count >= MAX_IDENTICAL_CALLS
        ),
        None,
    )
