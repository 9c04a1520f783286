"""Compaction policy: selection of the summary model and handling of summary failures."""

import time
from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from agentkit.errors import AgentkitError
from agentkit.memory.buffer import BufferMemory
from agentkit.memory.compaction import build_extractive_summary, generate_summaries
from agentkit.models.gateway import Gateway
from agentkit.models.model import ContextLengthError
from agentkit.store.database import DatabaseDisconnectedError
from agentkit.store.events import EphemeralEvent, JournalEntry
from agentkit.store.journal import ConversationLockError
from agentkit.toolkit.contexts import Context
from agentkit.toolkit.turn import Turn

RETRY_DELAY_SECONDS = 60
MIN_CONTEXT_WINDOW = 2048
_summary_gateways: WeakKeyDictionary[Gateway, Gateway] = WeakKeyDictionary()


async def compact_turns(
    ctx: Context,
    turn: Turn,
    gateway: Gateway,
    memory: BufferMemory,
    old_turns: Sequence[list[JournalEntry]],
) -> None:
    """Compact `old_turns` into the summary. On failure, unprocessed turns remain in `memory`."""
    if not (await gateway.get_model(ctx)).uses_native_tools:
        memory.apply_summary(turn.record_event(build_extractive_summary(memory.summary, old_turns)))
        return
    ctx = _get_summary_gateway(gateway).bind_context(
        replace(ctx, turn=turn.nest_under_call("summary"), tool_name="summary")
    )
    turn.emit_ephemeral_event(
        EphemeralEvent("progress", f"Summarising {len(old_turns)} earlier turns", "summary")
    )
    try:
        with ctx.activate():
            await _summarize_with_model(
                ctx, turn, memory, old_turns, await ctx.get_context_window()
            )
    finally:
        turn.emit_ephemeral_event(EphemeralEvent("progress", id="summary"))


async def _summarize_with_model(
    ctx: Context,
    turn: Turn,
    memory: BufferMemory,
    old_turns: Sequence[list[JournalEntry]],
    context_window: int,
) -> None:
    """Summarize `old_turns`, dividing `context_window` by 4 after each `ContextLengthError`."""
    try:
        async for summary in generate_summaries(ctx, memory.summary, old_turns, context_window):
            memory.apply_summary(turn.record_event(summary))
    except ContextLengthError:
        if context_window <= MIN_CONTEXT_WINDOW:
            raise
        remaining_turns = [
            entries for entries in old_turns if entries[0].turn >= memory.summary.before
        ]
        await _summarize_with_model(ctx, turn, memory, remaining_turns, context_window // 4)


async def try_compact_turns(
    ctx: Context,
    turn: Turn,
    gateway: Gateway,
    memory: BufferMemory,
    old_turns: Sequence[list[JournalEntry]],
) -> None:
    """Call `compact_turns`. On failure, emit a notice and back off for `RETRY_DELAY_SECONDS`."""
    if not old_turns or time.monotonic() < memory.compaction_retry_at:
        return
    try:
        await compact_turns(ctx, turn, gateway, memory, old_turns)
    except ConversationLockError, DatabaseDisconnectedError:
        raise
    except AgentkitError as error:
        memory.compaction_retry_at = time.monotonic() + RETRY_DELAY_SECONDS
        turn.emit_ephemeral_event(
            EphemeralEvent("notice", f"Earlier turns are kept, but not yet summarised. {error}")
        )


def _get_summary_gateway(gateway: Gateway) -> Gateway:
    """Return the gateway for the `summary_model` setting, or `gateway` if that is unset."""
    if not (model_name := gateway.settings.summary_model):
        return gateway
    settings = gateway.settings.model_copy(update={"model": model_name})
    summary_gateway = _summary_gateways.setdefault(
        gateway, Gateway(settings, notify=lambda _: None)
    )
    summary_gateway.apply_settings(settings)
    return summary_gateway
